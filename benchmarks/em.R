# Times the installed R peers on one case, at their defaults and without standard errors.
# Arguments: responses, Q-matrix, model, runs. Prints "package seconds deviance" for each.
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[2], check.names = FALSE)
several <- "strategy" %in% names(table)
if (several) table <- table[!duplicated(table[names(table) != "strategy"]), ]
items <- unique(table$item)
scores <- read.csv(arguments[1], check.names = FALSE)[, items]
q <- as.matrix(table[, !names(table) %in% c("item", "strategy", "step")])
model <- arguments[3]
higher <- model == "HODINA"
rule <- if (higher) "DINA" else model
choice <- table$item %in% table$item[duplicated(table$item)]
steps <- "step" %in% names(table)

by_gdina <- function() {
  if (several || steps) q <- cbind(match(table$item, items), ave(seq_len(nrow(q)), table$item, FUN = seq_along), q)
  deviance(GDINA::GDINA(
    scores, q,
    model = if (several) ifelse(choice, "MSDINA", "DINA") else if (rule == "LCDM") "logitGDINA" else rule,
    sequential = steps, mono.constraint = rule == "LCDM", verbose = 0,
    att.dist = if (higher) "higher.order" else "saturated", higher.order = list(model = "2PL")
  ))
}

by_cdm <- function() {
  if (several || steps || rule == "LCDM") return(NULL)
  if (rule %in% c("DINA", "DINO") && !higher && max(q) == 1) {
    return(-2 * CDM::din(scores, q, rule = rule, progress = FALSE)$loglike)
  }
  CDM::gdina(
    scores, q,
    rule = if (rule == "LLM") "ACDM" else rule, linkfct = if (rule == "LLM") "logit" else "identity",
    HOGDINA = if (higher) 1 else -1, reduced.skillspace = FALSE, calc.se = FALSE, progress = FALSE
  )$deviance
}

for (package in c("GDINA", "CDM")) {
  if (!requireNamespace(package, quietly = TRUE)) next
  best <- Inf
  for (run in seq_len(as.integer(arguments[4]))) {
    start_time <- proc.time()
    capture.output(found <- suppressWarnings(if (package == "GDINA") by_gdina() else by_cdm()))
    best <- min(best, sum((proc.time() - start_time)[1:2]))
    if (best > 1) break
  }
  if (!is.null(found)) cat(package, best, format(found, nsmall = 2), "\n")
}
