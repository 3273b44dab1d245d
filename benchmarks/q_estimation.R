# Runs edina for 2,000 iterations. Arguments: responses, number of skills.
# Prints the CPU seconds, then the estimated Q-matrix.
arguments <- commandArgs(TRUE)
scores <- as.matrix(read.csv(arguments[1], row.names = 1))
set.seed(1)
fit <- edina::edina(scores, k = as.integer(arguments[2]), burnin = 1000, chain_length = 1000)
cat(sum(fit$timing[1:2]), "\n")
write.table(unclass(fit$est_q), row.names = FALSE, col.names = FALSE)
