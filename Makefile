# A thin front for CMake. `make help` lists the targets.
BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own Python, which is the one that sees Debian's pytest.
PYTHON ?= /usr/bin/python3

INSTALL_PACKAGES = tools/install-packages tools/packages/build.txt
SUBMAKE = $(MAKE) --no-print-directory -s
PYTEST = FNPROF_BUILD=$(BUILD) $(PYTHON) -m pytest --numprocesses $(JOBS)

.PHONY: all packages demo test test-slow test-programs lint bench clean help

all: ## build build/fnprof
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF \
		>/dev/null || { echo 'On Debian or Ubuntu, `make packages` installs what is missing.' >&2; exit 1; }
	@$(SUBMAKE) -C $(BUILD) -j$(JOBS)

packages: ## install the packages that the build needs
	@$(INSTALL_PACKAGES)

demo: packages ## profile an example and show its report
	@$(SUBMAKE) all
	$(CC) -O2 -g examples/words.c -o $(BUILD)/words
	$(BUILD)/fnprof record -o $(BUILD)/words.fnprof -- $(BUILD)/words
	$(BUILD)/fnprof report --tree --min 1 $(BUILD)/words.fnprof

test: test-programs ## run the tests; TESTS="tests/record -k attach" chooses some
	$(PYTEST) -m "not slow" $(TESTS)

test-slow: test-programs ## run the tests that take minutes
	$(PYTEST) -m slow $(TESTS)

test-programs:
	@$(INSTALL_PACKAGES) $(wildcard tests/*/packages.txt)
	@$(SUBMAKE) all
	@$(SUBMAKE) -C $(BUILD) -j$(JOBS) unit_tests

lint: ## check the layout and the code; FILES="src/a.c" chooses some
	@$(INSTALL_PACKAGES) tools/packages/lint.txt
	@$(SUBMAKE) all
	FNPROF_BUILD=$(BUILD) tools/lint $(FILES)

bench: ## measure against other tools; CASES="record.js" chooses some
	@$(INSTALL_PACKAGES) $(wildcard bench/packages/*.txt)
	@$(SUBMAKE) all
	FNPROF_BUILD=$(BUILD) $(PYTHON) bench/run $(CASES)

clean: ## remove the build
	rm -rf $(BUILD)

help:
	@sed -n 's/^\([a-z-]*\):.* ## /\1:/p' Makefile | awk -F: '{ printf "make %-10s %s\n", $$1, $$2 }'
