# The release that the declarations are generated from. `make test TORCH=2.7.1` tests another.
PINNED := 2.16.0
TORCH ?= $(PINNED)
PYTHON ?= python3

TEST_PACKAGES := numpy expecttest packaging safetensors $(if $(filter $(PINNED),$(TORCH)),torchvision==0.29.2)
# Each leaves the folder of that libtorch in OPFORGE_LIBTORCH, for the rest of a recipe's line.
WITH_TORCH = OPFORGE_LIBTORCH="$$($(PYTHON) scripts/install_torch.py $(TORCH) $(1))" && export OPFORGE_LIBTORCH
WITH_TEST_TORCH = $(call WITH_TORCH,$(TEST_PACKAGES))
TORCH_BIN = "$$OPFORGE_LIBTORCH"/../../../../../bin

.PHONY: demo test sweep bench generate lint

demo:
	@cargo build --release --bin opforge --example digits
	@cargo run --quiet --release -- call ones '[1]' >/dev/null 2>&1 || { $(WITH_TORCH); } && \
	cargo run --quiet --release --example digits

test:
	@$(WITH_TEST_TORCH) && \
	cargo test --workspace --all-features $(if $(filter $(PINNED),$(TORCH)),,-- --skip pinned_release) \
	$(if $(filter $(PINNED),$(TORCH)),&& cargo test --workspace --all-features --test sweep)

sweep:
	@$(WITH_TEST_TORCH) && SWEEP_CALLS=100 cargo test --workspace --all-features --test sweep && \
	cargo test --release --test threads ten_million

bench:
	@$(WITH_TEST_TORCH) && $(TORCH_BIN)/python benches/run.py $(SUITES)

generate:
	@$(WITH_TORCH) && cargo run --package opforge-generate

lint:
	cargo fmt --all --check
	rustfmt --edition 2024 --check benches/peers/tch/src/main.rs benches/peers/tch/src/bin/training.rs
	cargo clippy --workspace --all-features --all-targets -- -D warnings
	cargo clippy --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --workspace --all-features --no-deps
	@$(call WITH_TORCH,$(TEST_PACKAGES) ruff mypy) && $(TORCH_BIN)/ruff check && $(TORCH_BIN)/ruff format --check && \
	$(TORCH_BIN)/mypy
