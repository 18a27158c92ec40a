# Rscript point_estimates.R PACKAGE MODEL DATA.csv
# Prints the wall and CPU seconds from the loaded data to the results, with default settings.
arguments <- commandArgs(trailingOnly = TRUE)
model <- arguments[2]
responses <- read.csv(arguments[3])
suppressMessages(library(arguments[1], character.only = TRUE))

seconds <- system.time(invisible(capture.output(
  if (arguments[1] == "mirt") {
    fit <- mirt(responses, 1, if (model == "grm") "graded" else "Rasch", SE = TRUE, verbose = FALSE)
    scores <- fscores(fit, full.scores.SE = TRUE)
  } else {
    # TAM has no graded model. Its nearest is the generalised partial credit model.
    fit <- if (model == "grm") {
      tam.mml.2pl(responses, irtmodel = "GPCM", verbose = FALSE)
    } else {
      tam.mml(responses, verbose = FALSE)
    }
    item_fit <- if (model == "grm") msq.itemfit(fit) else tam.fit(fit, progress = FALSE)
  }
)))
cat(seconds[["elapsed"]], seconds[["user.self"]] + seconds[["sys.self"]], "\n")
