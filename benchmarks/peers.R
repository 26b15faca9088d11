# The R libraries of the paper's authors, on the cases that benchmarks/cases.py writes.
# Usage: Rscript peers.R <default|converged> <learner> <output name> <case directory>...
args <- commandArgs(TRUE)
is_converged <- match.arg(args[1], c("default", "converged")) == "converged"
learner <- args[2]
output_name <- args[3]

create_penalized_fit <- function(alpha) function(x, y, counts, folds, x_test, tree_count) {
  in_bag <- counts > 0
  x <- x[in_bag, , drop = FALSE]
  y <- y[in_bag]
  w <- counts[in_bag] / sum(counts)
  # One grid for all folds. By default, glmnet gives each fold its own and interpolates.
  centered <- sweep(x, 2, colSums(x * w))
  max_penalty <- max(abs(crossprod(centered, w * y)) / sqrt(colSums(centered^2 * w))) / alpha
  grid <- max_penalty * (if (nrow(x) < ncol(x)) 0.01 else 1e-4)^(0:99 / 99)
  fit <- glmnet::cv.glmnet(x, y, weights = counts[in_bag], family = "binomial", alpha = alpha,
                           foldid = folds[in_bag] + 1, lambda = grid)
  predict(fit, x_test, s = "lambda.min", type = "response")
}

fit_functions <- list(
  forest = function(x, y, counts, folds, x_test, tree_count) {
    rows <- rep(seq_along(y), counts)
    fit <- ranger::ranger(x = x[rows, , drop = FALSE], y = factor(y[rows]), num.trees = tree_count,
                          probability = TRUE, min.node.size = 1, num.threads = 1, oob.error = FALSE)
    predict(fit, x_test, num.threads = 1)$predictions[, "1"]
  },
  svm = function(x, y, counts, folds, x_test, tree_count) {
    rows <- rep(seq_along(y), counts)
    fit <- e1071::svm(x[rows, , drop = FALSE], factor(y[rows]), scale = FALSE, fitted = FALSE)
    values <- attr(predict(fit, x_test, decision.values = TRUE), "decision.values")
    if (colnames(values) == "1/0") values else -values
  },
  logit = function(x, y, counts, folds, x_test, tree_count) {
    in_bag <- counts > 0
    # Timings use glmnet's default threshold, at which it stops far from the optimum.
    thresh <- if (is_converged) 1e-10 else 1e-7
    fit <- glmnet::glmnet(x[in_bag, , drop = FALSE], y[in_bag], weights = counts[in_bag], thresh = thresh,
                          family = "binomial", alpha = 0, lambda = 1 / sum(counts), standardize = FALSE)
    predict(fit, x_test, type = "response")
  },
  lasso = create_penalized_fit(1),
  elastic_net = create_penalized_fit(0.5)
)
invisible(loadNamespace(switch(learner, forest = "ranger", svm = "e1071", "glmnet")))

for (case_directory in args[-(1:3)]) {
  shape <- scan(file.path(case_directory, "shape"), quiet = TRUE) # features, samples, training, resamples, trees
  read_matrix <- function(name, rows, columns) matrix(readBin(file.path(case_directory, name), "double", rows * columns), rows)
  x <- read_matrix("values", shape[2], shape[1])
  colnames(x) <- seq_len(ncol(x))
  training <- x[seq_len(shape[3]), , drop = FALSE]
  y <- read_matrix("target", shape[3], 1)[, 1]
  counts <- read_matrix("counts", shape[3], shape[4])
  folds <- read_matrix("folds", shape[3], shape[4])
  scores <- matrix(NaN, shape[2], shape[4])
  seconds <- 0
  for (resample in seq_len(shape[4])) {
    is_scored <- c(counts[, resample] == 0, rep(TRUE, shape[2] - shape[3]))
    x_test <- x[is_scored, , drop = FALSE]
    set.seed(resample + sum(utf8ToInt(output_name)))
    time <- system.time(scores[is_scored, resample] <- fit_functions[[learner]](training, y, counts[, resample], folds[, resample], x_test, shape[5]))
    seconds <- seconds + sum(time[1:2])
  }
  writeBin(c(seconds / shape[4], scores), file.path(case_directory, output_name))
}
