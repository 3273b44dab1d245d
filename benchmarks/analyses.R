# Times R GDINA's analyses of a G-DINA fit. Arguments: responses, Q-matrix, bootstrap replications.
# Prints "analysis seconds" for each, in processor time, the best of up to three runs.
arguments <- commandArgs(TRUE)
q <- read.csv(arguments[2], check.names = FALSE)
scores <- read.csv(arguments[1], check.names = FALSE)[, q$item]
fit <- GDINA::GDINA(scores, as.matrix(q[, -1]), verbose = 0)

analyses <- list(
  m2 = function() GDINA::modelfit(fit),
  pvaf = function() GDINA::Qval(fit),
  stepwise = function() GDINA::Qval(fit, method = "wald"),
  bootstrap = function() GDINA::bootSE(fit, bootsample = as.integer(arguments[3]))
)
for (name in names(analyses)) {
  best <- Inf
  for (run in 1:3) {
    spent <- try(system.time(capture.output(suppressWarnings(analyses[[name]]()))), silent = TRUE)
    if (inherits(spent, "try-error")) break
    best <- min(best, spent[["user.self"]] + spent[["sys.self"]])
    if (best > 1) break
  }
  if (is.finite(best)) cat(name, best, "\n")
}
