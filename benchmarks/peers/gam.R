# Fits mgcv's model of FORMULA by REML to each set in TRAIN, and prints its predictions for NEW.
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[2], stringsAsFactors = TRUE)
new <- read.csv(arguments[3], stringsAsFactors = TRUE)
for (rows in split(train, train$set)) {
  model <- mgcv::gam(as.formula(arguments[1]), data = rows, method = "REML")
  cat(predict(model, new), "\n")
}
