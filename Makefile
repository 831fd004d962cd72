PREFIX ?= /usr/local
LIBRARY := librocprof_sqlite.so
TARGET := $(or $(CARGO_TARGET_DIR),target)
DEMO := $(TARGET)/demo
# A Python whose sqlite3 module can load extensions, as the distribution's own can.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
VENV := $(abspath $(TARGET)/venv)

.PHONY: all setup test test-python lint demo-data demo bench fuzz reference install dist clean

all:
	cargo rustc --locked --release -p rocprof-sqlite --lib --crate-type cdylib
	install -m 755 $(TARGET)/release/$(LIBRARY) $(LIBRARY)

setup:
	@scripts/setup

# An installed ROCm would replace the built-in counters that the tests expect.
# The ignored tests need real traces, or for those in isolation.rs a real HSA runtime.
test: setup
	env -u ROCPROFILER_METRICS_PATH ROCM_PATH=/nonexistent cargo test --locked -- \
	  $(if $(ROCPROF_TEST_DATA),--include-ignored $(if $(ROCPROF_TEST_ROCM),,--skip real_hsa))

$(VENV)/ready: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	touch $@

# Tests the wheel as a user gets it, outside the checkout.
test-python: dist demo-data
	$(VENV)/bin/pip install --quiet --force-reinstall --no-deps dist/*.whl
	cargo run --locked --quiet -p rocprof-testkit -- formats $(TARGET)/formats
	cd $(DEMO) && $(VENV)/bin/pytest -q -p no:cacheprovider $(CURDIR)/python/tests

node_modules: package.json
	npm install --silent --no-package-lock
	touch $@

lint: $(VENV)/ready node_modules
	cargo fmt --check --all
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --all-targets -- -D warnings
	cargo check --locked --manifest-path fuzz/Cargo.toml --target-dir $(TARGET)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	npm run --silent lint

demo-data:
	cargo run --locked --quiet -p rocprof-testkit -- demo $(DEMO)

# The last part of the library's build uses one core, so the traces are made meanwhile.
demo: setup
	$(MAKE) -j2 all demo-data
	cd $(DEMO) && sqlite3 -bail -cmd ".load '$(CURDIR)/$(LIBRARY)'" < $(CURDIR)/demo/tour.sql
	@printf '%s\n' '' 'The traces and report.html are in $(DEMO). To go on by yourself:' \
	  "  sqlite3 -header -column -cmd '.load ./librocprof_sqlite' $(DEMO)/after/rank0_results.db" \
	  '  sqlite> SELECT signature, description FROM rocprof_help;'

# TRACE=file.db, CSV=1_kernel_trace.csv and PYTORCH=trace.json.gz measure on your traces.
# ONLY=summaries,jobs runs some of the groups.
bench: setup all $(VENV)/ready
	cargo run --locked --quiet -p rocprof-testkit -- seeds $(TARGET)/bench
	$(VENV)/bin/python -m bench $(TARGET)/bench $(if $(TRACE),--trace '$(TRACE)') \
	  $(if $(CSV),--csv '$(CSV)') $(if $(PYTORCH),--pytorch '$(PYTORCH)') \
	  $(if $(WORKLOAD),--workload '$(WORKLOAD)') $(if $(HTA),--hta '$(HTA)') \
	  $(if $(TRACELENS),--tracelens '$(TRACELENS)') \
	  $(if $(DEFINITIONS),--definitions '$(DEFINITIONS)') $(if $(ONLY),--only '$(ONLY)')

fuzz: setup
	scripts/fuzz $(or $(SECONDS_EACH),600)

reference: setup all
	sqlite3 -bail -cmd '.load ./$(LIBRARY)' < sql/reference.sql > docs/reference/sql.md

install: all
	install -D -m 755 $(LIBRARY) $(DESTDIR)$(PREFIX)/lib/$(LIBRARY)

dist: $(VENV)/ready
	PATH="$(VENV)/bin:$$PATH" scripts/dist $(TARGET)

clean:
	cargo clean
	rm -rf $(LIBRARY) dist node_modules
