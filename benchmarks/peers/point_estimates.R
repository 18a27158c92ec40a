# Rscript point_estimates.R PACKAGE MODEL DATA.csv
# What a user of each package would run, with its default settings.
arguments <- commandArgs(trailingOnly = TRUE)
model <- arguments[2]
responses <- read.csv(arguments[3])
# Neither package takes an item that everyone answered alike. irtfish leaves those out by itself.
responses <- Filter(function(item) length(unique(na.omit(item))) > 1, responses)
suppressMessages(library(arguments[1], character.only = TRUE))

if (arguments[1] == "mirt") {
  item_type <- switch(model, grm = "graded", "2pl" = "2PL", gpcm = "gpcm", "Rasch")
  fit <- mirt(responses, 1, item_type, SE = TRUE, verbose = FALSE)
  scores <- fscores(fit, full.scores.SE = TRUE)
} else if (model == "grm") {
  # TAM has no graded model. Its nearest is the generalised partial credit model.
  item_fit <- msq.itemfit(tam.mml.2pl(responses, irtmodel = "GPCM", verbose = FALSE))
} else {
  item_fit <- tam.fit(tam.mml(responses, verbose = FALSE), progress = FALSE)
}
