# Mesa's runner, whose gtest-runner is the baseline of the GoogleTest benchmark.
cargo install --quiet --root "$prefix" --version 0.24.0 --bin gtest-runner deqp-runner
