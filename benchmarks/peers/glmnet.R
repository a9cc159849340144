# Times cv.glmnet on five consecutive folds, and prints the seconds, the chosen lambda and its fit.
# Arguments: a file of doubles (X by column, y, then any lambdas), rows, columns, family, alpha.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
columns <- as.integer(arguments[3])
input <- file(arguments[1], "rb")
X <- readBin(input, "double", rows * columns)
dim(X) <- c(rows, columns)
y <- readBin(input, "double", rows)
lambda <- readBin(input, "double", 1000)
close(input)
start <- Sys.time()
fit <- cv.glmnet(
  X, y,
  family = arguments[4], alpha = as.numeric(arguments[5]), standardize = FALSE,
  lambda = if (length(lambda)) lambda, lambda.min.ratio = 1e-3,
  foldid = ceiling(5 * seq_len(rows) / rows)
)
seconds <- as.numeric(Sys.time() - start, units = "secs")
cat(sprintf("%.17g", c(seconds, fit$lambda.min, as.vector(coef(fit, s = "lambda.min")))))
