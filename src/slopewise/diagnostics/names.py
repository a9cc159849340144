"""What a column's name suggests that it holds."""

import re

LABEL = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[Dd]$")
ENTITY = re.compile(
    r"(?i:(^|[\W_])(subject|subj|patient|person|participant|respondent|customer|user|client"
    r"|firm|household|individual)([\W_]?(id|no|code))?$|(^|[\W_])id[\W_]?(no|code)$)|"
    + LABEL.pattern
)
TIME = re.compile(r"(?i)^(t|age|time|trend|period|hour|day|week|month|quarter|year)s?$")
