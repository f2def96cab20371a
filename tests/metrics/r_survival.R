# Writes r_survival.json, the answers that test_against_r.py expects: Rscript r_survival.R
# Times and risks are rounded, so that every kind of tie occurs.
library(survival)
library(jsonlite)

set.seed(1)
n <- 150
horizon <- 6
x <- rnorm(n)
exits <- cbind(rexp(n, 0.08), rexp(n, 0.1 * exp(x)), rexp(n, 0.04))
time <- ceiling(apply(exits, 1, min))
event <- apply(exits, 1, which.min) - 1
risk <- round(plogis(x - 0.5), 2)

first <- Surv(time, event == 1)  # here the second cause is taken for censoring
harrell <- concordance(first ~ risk, reverse = TRUE)
cut <- concordance(first ~ risk, reverse = TRUE, ymax = horizon)
uno <- concordance(first ~ risk, reverse = TRUE, ymax = horizon, timewt = "n/G2")

both <- Surv(time, factor(event, 0:2))
incidence <- summary(survfit(both ~ 1), times = horizon)
weight <- n * prop.table(as.vector(rttright(both ~ 1, times = horizon + 0.5)))
case <- time <= horizon & event == 1
slope <- glm(case ~ qlogis(risk), quasibinomial, weights = weight, control = list(epsilon = 1e-14))

write_json(list(
  survival = as.character(packageVersion("survival")), horizon = horizon, time = time, event = event, risk = risk,
  harrell = harrell$concordance, harrell_cut = cut$concordance, harrell_cut_error = sqrt(cut$var),
  uno = uno$concordance,
  incidence = incidence$pstate[2], incidence_error = incidence$std.err[2],
  brier = weighted.mean((case - risk)^2, weight),
  auc = concordance(as.numeric(case) ~ risk, weights = weight, subset = weight > 0)$concordance,
  slope = unname(coef(slope)[2])
), "r_survival.json", digits = I(17), auto_unbox = TRUE)
