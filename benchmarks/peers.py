"""Running R's rpart and Weka's J48 on data frames. Each times its own fit, so starting up and loading are left out.

In a frame the target is the last column, and any column that is not numeric is a category. `WEKA_JAR` says where
Weka is, if not where Debian puts it.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl


class Job(NamedTuple):
    """Rows to fit on and, if wanted, rows with the same columns to predict."""

    train: pd.DataFrame
    test: pd.DataFrame | None = None


class Result(NamedTuple):
    seconds: float
    n_leaves: int
    answers: pd.DataFrame
    """For the test rows: a column of probabilities for each class, or one of numbers."""


_RPART = """
library(rpart)
for (job in commandArgs(TRUE)) {
  levels <- scan(file.path(job, "levels"), quiet = TRUE)
  load <- function(name) {
    rows <- read.csv(file.path(job, name), colClasses = "numeric", na.strings = "?", blank.lines.skip = FALSE)
    for (j in which(levels > 0)) rows[[j]] <- factor(rows[[j]], seq_len(levels[j]) - 1L)
    rows
  }
  train <- load("train.csv")
  test <- load("test.csv")
  set.seed(0)
  seconds <- system.time(fit <- rpart(%(target)s ~ ., train, control = rpart.control(%(control)s)))[["elapsed"]]
  if (%(prune)s) fit <- prune(fit, fit$cptable[which.min(fit$cptable[, "xerror"]), "CP"])
  answers <- if (nrow(test)) t(predict(fit, test))
  writeLines(sprintf("%%.17g", c(seconds, sum(fit$frame$var == "<leaf>"), answers)), file.path(job, "result"))
}
"""

_J48 = """
import java.io.*;
import weka.classifiers.trees.J48;
import weka.core.*;

public class Run {
    static Instances load(String job, String name) throws Exception {
        Instances rows = new Instances(new BufferedReader(new FileReader(new File(job, name))));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    static J48 fit(Instances rows, String options) throws Exception {
        J48 tree = new J48();
        tree.setOptions(Utils.splitOptions(options));
        tree.buildClassifier(rows);
        return tree;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 2; i < args.length; i++) {
            Instances train = load(args[i], "train.arff"), test = load(args[i], "test.arff");
            for (int left = Integer.parseInt(args[1]); left > 0; left--) fit(train, args[0]);
            System.gc();
            long start = System.nanoTime();
            J48 tree = fit(train, args[0]);
            double seconds = (System.nanoTime() - start) / 1e9;
            try (PrintWriter out = new PrintWriter(new File(args[i], "result"))) {
                out.println(seconds);
                out.println(tree.measureNumLeaves());
                for (int row = 0; row < test.numInstances(); row++) {
                    for (double share : tree.distributionForInstance(test.instance(row))) out.println(share);
                }
            }
        }
    }
}
"""


def rpart(jobs: Sequence[Job], control: str = "", prune: bool = False, target: str = "y") -> list[Result]:
    """Fit with `rpart.control(control)`, such as "cp=0, xval=10". With `prune`, keep the tree of least xerror."""
    script = _RPART % {"control": control, "target": target, "prune": str(prune).upper()}
    return _run(jobs, _write_csv, "run.R", script, lambda path: ["Rscript", path])


def j48(jobs: Sequence[Job], options: str = "", warm_ups: int = 0) -> list[Result]:
    """Fit with J48's command-line options, such as "-U". Each timed fit follows `warm_ups` fits of the same rows."""
    java = ["java", "-XX:MaxRAMPercentage=50", "-Xss64m", "-cp", os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")]
    return _run(jobs, _write_arff, "Run.java", _J48, lambda path: [*java, path, options, str(warm_ups)])


Levels = list[pd.Index | None]


def _run(
    jobs: Sequence[Job],
    write: Callable[[Path, pl.DataFrame, Levels], None],
    script_name: str,
    script: str,
    command: Callable[[str], list[str]],
) -> list[Result]:
    """Run all jobs in one process of the peer, each from a folder of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(jobs))]
        levels = [_levels(job.train) for job in jobs]
        for job, folder, own in zip(jobs, folders, levels, strict=True):
            folder.mkdir()
            write(folder / "train", _coded(job.train, own), own)
            write(folder / "test", _coded(job.train[:0] if job.test is None else job.test, own), own)
        Path(scratch, script_name).write_text(script)
        subprocess.run([*command(str(Path(scratch, script_name))), *map(str, folders)], check=True)
        return [_result(folder, own[-1]) for folder, own in zip(folders, levels, strict=True)]


def _levels(frame: pd.DataFrame) -> Levels:
    return [
        None if column.dtype.kind in "fiu" else pd.Index(sorted(column.dropna().unique()))
        for _, column in frame.items()
    ]


def _coded(frame: pd.DataFrame, levels: Levels) -> pl.DataFrame:
    """Plain names and level codes, so that nothing needs quoting. A level that training lacks becomes missing."""
    names = [*(f"x{j}" for j in range(len(levels) - 1)), "y"]
    columns = [
        pl.Series(column.to_numpy(float)).fill_nan(None)
        if own is None
        else pl.Series(own.get_indexer(column)).replace(-1, None)
        for (_, column), own in zip(frame.items(), levels, strict=True)
    ]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _write_csv(path: Path, rows: pl.DataFrame, levels: Levels) -> None:
    rows.write_csv(path.with_suffix(".csv"), null_value="?")
    path.with_name("levels").write_text("".join(f"{0 if own is None else len(own)}\n" for own in levels))


def _write_arff(path: Path, rows: pl.DataFrame, levels: Levels) -> None:
    kinds = ["numeric" if own is None else "{" + ",".join(map(str, range(len(own)))) + "}" for own in levels]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(rows.columns, kinds, strict=True))
    body = rows.write_csv(include_header=False, null_value="?")
    path.with_suffix(".arff").write_text(f"@relation rows\n{header}@data\n{body}")


def _result(folder: Path, classes: pd.Index | None) -> Result:
    figures = np.loadtxt(folder / "result")
    answers = pd.DataFrame(figures[2:].reshape(-1, 1 if classes is None else len(classes)), columns=classes)
    return Result(float(figures[0]), int(figures[1]), answers)
