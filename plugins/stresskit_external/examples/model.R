# A model for stresskit's `command` generator, in base R: an autoregression of order 2 for each variable,
# with whole rows of residuals resampled so that the variables move together.
#
#   command = ["Rscript", "model.R", "{history}", "{out}"]

files <- commandArgs(trailingOnly = TRUE)
n <- as.integer(Sys.getenv("STRESSKIT_PATHS", "500"))
horizon <- as.integer(Sys.getenv("STRESSKIT_HORIZON", "13"))
set.seed(as.integer(Sys.getenv("STRESSKIT_SEED", "0")))

history <- read.csv(files[1], check.names = FALSE, encoding = "UTF-8")[-1]
history <- history[colSums(!is.na(history)) >= 12]
last <- nrow(history)
if (ncol(history) == 0) stop("The model needs 12 periods of history.")

fits <- lapply(history, function(y) {
  lm(now ~ one + two, data.frame(now = y[3:last], one = y[2:(last - 1)], two = y[1:(last - 2)]),
     na.action = na.exclude)
})
shocks <- na.omit(sapply(fits, residuals))
drawn <- matrix(sample(nrow(shocks), n * horizon, replace = TRUE), horizon)

paths <- data.frame(path = rep(seq_len(n), each = horizon), step = seq_len(horizon))
for (name in names(history)) {
  b <- replace(coef(fits[[name]]), is.na(coef(fits[[name]])), 0)
  y <- rbind(matrix(tail(na.omit(history[[name]]), 2), 2, n), matrix(0, horizon, n))
  for (step in seq_len(horizon)) {
    y[step + 2, ] <- b[1] + b[2] * y[step + 1, ] + b[3] * y[step, ] + shocks[drawn[step, ], name]
  }
  paths[[name]] <- as.vector(y[-(1:2), ])
}
write.csv(paths, files[2], row.names = FALSE, fileEncoding = "UTF-8")
