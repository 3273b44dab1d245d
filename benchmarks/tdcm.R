# Times R TDCM at its defaults. Arguments: responses in long form, Q-matrix.
# Prints the CPU seconds of tdcm(), then the deviance.
arguments <- commandArgs(TRUE)
long <- read.csv(arguments[1])
q <- read.csv(arguments[2], row.names = "item")
occasions <- sort(unique(long$occasion))
scores <- do.call(cbind, lapply(occasions, function(occasion) {
  rows <- long[long$occasion == occasion, ]
  tapply(rows$score, rows[c("student", "item")], identity)[, rownames(q)]
}))
suppressMessages(library(TDCM))
times <- system.time(model <- tdcm(as.data.frame(scores), q, length(occasions), progress = FALSE))
cat(times[["user.self"]] + times[["sys.self"]], format(model$deviance, nsmall = 2), "\n")
