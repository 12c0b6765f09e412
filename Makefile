# The release that the declarations are generated from. `make test TORCH=2.7.1` tests another.
PINNED := 2.16.0
TORCH ?= $(PINNED)
PYTHON ?= python3
RELEASES ?= 2.7.1 2.8.0 2.9.1 2.10.0 2.11.0 2.12.1 2.13.0 2.14.1 2.15.0 2.16.0 conda-forge-2.14.1
MEMCHECKED ?= marshalling:: types:: boxed:: checks:: exchange:: kernels:: overrides:: gradients:: autograd::
VALGRIND := valgrind --error-exitcode=9 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
	--num-callers=30 --suppressions=$(CURDIR)/tests/valgrind.supp

IS_PINNED := $(filter $(PINNED),$(TORCH))
SKIPPED := $(if $(IS_PINNED),,--skip pinned_release) $(if $(filter conda-forge-%,$(TORCH)),--skip in_a_cuda_build)
TEST_PACKAGES := numpy expecttest packaging safetensors $(if $(IS_PINNED),torchvision==0.29.2)
# Each leaves the folder of that libtorch in OPFORGE_LIBTORCH, for the rest of a recipe's line.
WITH_TORCH = OPFORGE_LIBTORCH="$$($(PYTHON) scripts/install_torch.py $(TORCH) $(1))" && export OPFORGE_LIBTORCH
WITH_TEST_TORCH = $(call WITH_TORCH,$(TEST_PACKAGES))
TORCH_BIN = "$$OPFORGE_LIBTORCH"/../../../../../bin

.PHONY: demo test releases sweep memcheck check-install bench generate lint

demo:
	@cargo build --release --bin opforge --example digits
	@cargo run --quiet --release -- call ones '[1]' >/dev/null 2>&1 || { $(WITH_TORCH); } && \
	cargo run --quiet --release --example digits

test:
	@$(WITH_TEST_TORCH) && \
	cargo test --workspace --all-features -- $(SKIPPED) && \
	cargo test --workspace --all-features --test sweep

releases:
	@scripts/test_releases.sh $(RELEASES)

check-install:
	@$(WITH_TORCH) && scripts/check_install.sh

# valgrind must see each tensor's memory, so mimalloc is off.
memcheck:
	@$(WITH_TEST_TORCH) && OPFORGE_MIMALLOC=0 CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$(VALGRIND)" \
	cargo test --workspace --all-features --test suite -- $(MEMCHECKED)

sweep:
	@$(WITH_TEST_TORCH) && SWEEP_CALLS=1200 cargo test --workspace --all-features --test sweep && \
	cargo test --release --test threads ten_million

bench:
	@$(WITH_TEST_TORCH) && $(TORCH_BIN)/python benches/run.py $(SUITES)

generate:
	@$(WITH_TORCH) && cargo run --package opforge-generate

lint:
	cargo fmt --all --check
	rustfmt --edition 2024 --check benches/peers/tch/src/main.rs benches/peers/tch/src/bin/*.rs
	cargo clippy --workspace --all-features --all-targets -- -D warnings
	cargo clippy --no-default-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --workspace --all-features --no-deps
	@$(call WITH_TORCH,$(TEST_PACKAGES) ruff mypy) && $(TORCH_BIN)/ruff check && $(TORCH_BIN)/ruff format --check && \
	$(TORCH_BIN)/mypy
