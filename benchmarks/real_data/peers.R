# Fit one peer on the split that peers.py wrote, and write its CPU seconds and test scores.
# Usage: Rscript peers.R <cv.glmnet|ranger> <outcome type> <feature count> <seed> <directory>
args <- commandArgs(TRUE)
peer <- args[1]
outcome <- args[2]
directory <- args[5]
read_doubles <- function(name) {
  path <- file.path(directory, name)
  readBin(path, "double", file.size(path) / 8)
}
read_features <- function(name) {
  x <- matrix(read_doubles(name), ncol = as.integer(args[3]))
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  x
}
x <- read_features("training")
x_test <- read_features("test")
labels <- read_doubles("labels")
y <- switch(outcome,
  continuous = labels,
  # glmnet rejects a time of 0.
  survival = survival::Surv(pmax(labels[c(TRUE, FALSE)], 1e-3), labels[c(FALSE, TRUE)]),
  factor(labels)
)

set.seed(as.integer(args[4]))
if (peer == "cv.glmnet") {
  invisible(loadNamespace("glmnet"))
  family <- c(binary = "binomial", continuous = "gaussian", multiclass = "multinomial", survival = "cox")
  time <- system.time(fit <- glmnet::cv.glmnet(x, y, family = family[[outcome]], alpha = 0.5))
  scores <- predict(fit, x_test, s = "lambda.min", type = if (outcome == "survival") "link" else "response")
} else {
  invisible(loadNamespace("ranger"))
  time <- system.time(fit <- ranger::ranger(
    x = x, y = y, num.trees = 500, num.threads = 1, verbose = FALSE, probability = is.factor(y),
    splitrule = if (outcome == "survival") "maxstat"
  ))
  predicted <- predict(fit, x_test, num.threads = 1)
  scores <- switch(outcome,
    binary = predicted$predictions[, "1"],
    multiclass = predicted$predictions[, levels(y)],
    survival = rowSums(predicted$chf),
    predicted$predictions
  )
}
writeBin(c(sum(time[1:2]), as.double(scores)), file.path(directory, "scores"))
