# cv.glmnet on the cases that benchmarks/penalized.py writes.
# Usage: Rscript penalized.R <family> <alpha> <case directory>...
args <- commandArgs(TRUE)
family <- args[1]
alpha <- as.double(args[2])
invisible(loadNamespace("glmnet"))

for (directory in args[-(1:2)]) {
  read_doubles <- function(name) {
    path <- file.path(directory, name)
    if (file.exists(path)) readBin(path, "double", file.size(path) / 8)
  }
  folds <- read_doubles("folds") + 1
  x <- matrix(read_doubles("values"), length(folds))
  x_test <- matrix(read_doubles("test_values"), ncol = ncol(x))
  y <- read_doubles("target")
  if (family == "cox") {
    # glmnet's own offset, which keeps a censored sample at risk at a tied event, is lost to rounding.
    events <- y[c(FALSE, TRUE)]
    y <- survival::Surv(rank(y[c(TRUE, FALSE)], ties.method = "min") + 0.5 * (1 - events), events)
  }
  time <- system.time(fit <- glmnet::cv.glmnet(
    x, y, family = family, alpha = alpha, foldid = folds, lambda = read_doubles("grid"),
    standardize = alpha > 0
  ))
  scores <- predict(fit, x_test, s = "lambda.min", type = if (family == "cox") "link" else "response")
  writeBin(c(sum(time[1:2]), as.double(scores)), file.path(directory, "scores"))
}
