"""Regression that predicts, explains itself and says what is wrong."""
