# Rscript point_estimates.R PACKAGE MODEL DATA.csv [CODEBOOK.csv]
# What a user of each package would run, with its default settings.
arguments <- commandArgs(trailingOnly = TRUE)
model <- arguments[2]
responses <- read.csv(arguments[3])
# Neither package takes an item that everyone answered alike. irtfish leaves those out by itself.
responses <- Filter(function(item) length(unique(na.omit(item))) > 1, responses)
codebook <- if (length(arguments) > 3) read.csv(arguments[4], row.names = "item")[names(responses), , drop = FALSE]
suppressMessages(library(arguments[1], character.only = TRUE))

# mirt's syntax for irtfish's prior on guessing with weak ones on the rest.
mirt_model <- function(options) {
  guessed <- which(!is.na(options))
  m <- options[guessed]
  priors <- c(
    sprintf("(%d, g, expbeta, %g, %g)", guessed, 1 + 20 / m, 21 - 20 / m),
    sprintf("(%d, a1, lnorm, 0, 0.5)", guessed),
    sprintf("(%d, d, norm, 0, 3)", guessed)
  )
  if (length(guessed)) sprintf("F = 1-%d\nPRIOR = %s", length(options), paste(priors, collapse = ", ")) else 1
}

if (model == "raters") {
  fit <- tam.mml.mfr(responses[-(1:2)], facets = responses["rater"], pid = responses$id,
                     formulaA = ~ item * step + rater, verbose = FALSE)
  item_fit <- tam.fit(fit, progress = FALSE)
} else if (model == "traits") {
  # Each item's first letter names its trait. mirt advises MHRM beyond three dimensions.
  traits <- substr(names(responses), 1, 1)
  loadings <- sapply(unique(traits), function(trait) as.integer(traits == trait))
  fit <- mirt(responses, mirt.model(loadings, COV = 1 - diag(ncol(loadings))), "graded",
              method = "MHRM", SE = TRUE, verbose = FALSE)
  scores <- fscores(fit, QMC = TRUE, full.scores.SE = TRUE)
} else if (arguments[1] == "mirt") {
  item_type <- switch(model, grm = "graded", "2pl" = "2PL", "3pl" = "3PL", gpcm = "gpcm", "Rasch")
  options <- if (model == "3pl") rep(5, ncol(responses)) else codebook$options
  if (length(options)) item_type <- ifelse(is.na(options), item_type, "3PL")
  fit <- mirt(responses, mirt_model(options), item_type, SE = TRUE, verbose = FALSE)
  scores <- fscores(fit, full.scores.SE = TRUE)
} else if (model == "grm") {
  # TAM has no graded model. Its nearest is the generalised partial credit model.
  item_fit <- msq.itemfit(tam.mml.2pl(responses, irtmodel = "GPCM", verbose = FALSE))
} else {
  item_fit <- tam.fit(tam.mml(responses, verbose = FALSE), progress = FALSE)
}
