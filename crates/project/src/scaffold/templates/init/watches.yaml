---
# One entry for each kind that this operator looks after. `rolecall create api` adds them.
