# The tests. pytest runs them all, the cmocka programs too; TESTS narrows it, as in TESTS='-k judge'.

PACKAGES += libcmocka-dev git python3 python3-pytest python3-pytest-xdist
DEVELOPER_PACKAGES += lcov
PYTHON ?= /usr/bin/python3

UNIT_TESTS := $(patsubst harness/tests/unit/%.c,$(BUILD)/tests/%,$(wildcard harness/tests/unit/test_*.c))
TEST_TOOLS := $(patsubst harness/tests/tools/%.c,$(BUILD)/tests/%,$(wildcard harness/tests/tools/*.c))

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/harness/tests/unit/%.o $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES) cmocka) -ldl
$(TEST_TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/harness/tests/tools/%.o $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl

# What harness/tests/support.py reads.
TEST_ENV = PYTHONDONTWRITEBYTECODE=1 FC_BUILD='$(abspath $(BUILD))' \
	FC_SFRAME='$(SFRAME_ARCHES)' FC_TARGETS='$(foreach a,$(ARCHES),$a:$($a.triple))' \
	FC_COMPILE='$(CC) $(subst ',,$(HOST_CPPFLAGS)) $(HOST_CFLAGS) $(LDFLAGS)' FC_LIBS='$(call libs,$(LIBRARIES)) -ldl'
# pytest empties its folder first, and make may run several at once.
PYTEST = $(call need,$(PYTHON),run 'make setup')$(shell mkdir -p $(BUILD)/tests) $(TEST_ENV) $(PYTHON) -m pytest -q -n auto --tb=short -p no:cacheprovider \
	--basetemp=$(BUILD)/tests/tmp-$@ $(TESTS)

# Other folders' rules add what their tests need to this target.
.PHONY: check test-inputs check-host sanitize coverage pin-evidence
test-inputs: all libdw $(UNIT_TESTS) $(TEST_TOOLS) $(RECORDINGS) $(FRESH_CORPUS)

ifndef HOST
check: test-inputs ## Run the tests
	@$(PYTEST) -m 'not slow' harness/tests
endif

.PHONY: check-slow
check-slow: test-inputs ## Run the slow tests that `make check` leaves out
	@$(PYTEST) -m slow harness/tests

.PHONY: check-more
check-more: ## Run the slower checks that CI adds

# The tests that need neither QEMU nor a cross compiler.
check-host: all $(UNIT_TESTS) $(TEST_TOOLS)
	@$(PYTEST) -m host harness/tests

# $(call build_in,NAME) is make in a build folder of its own that shares the elfutils builds.
build_in = mkdir -p $(BUILD)/$1 $(BUILD)/elfutils && ln -sfn ../elfutils $(BUILD)/$1/elfutils && $(MAKE) BUILD=$(BUILD)/$1

sanitize: ## Run the unit tests and the corpus under ASan and UBSan
	@+$(call build_in,sanitize) CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' check-host

LCOV = $(call need,lcov,run 'make setup DEVELOPER=1') lcov --quiet
coverage: ## Measure line coverage of the tests; the report is build/coverage/html/index.html
	@find $(BUILD)/coverage \( -name '*.gcda' -o -name tests-failed \) -delete 2>/dev/null || true
	@mkdir -p $(BUILD)/coverage && ln -sfn -t $(BUILD)/coverage ../setup-findings ../qemu
	@+export GCOV_ERROR_FILE='$(abspath $(BUILD))/coverage/gcov-errors.log' && $(call build_in,coverage) CFLAGS='-O0 -g --coverage -fprofile-update=atomic -DCOVERAGE' check || \
		touch $(BUILD)/coverage/tests-failed
	@cd $(BUILD)/coverage && $(LCOV) --capture --initial -d obj -b $(CURDIR) -o built.info 2>/dev/null && \
		$(LCOV) --capture -d obj -b $(CURDIR) -o ran.info && $(LCOV) -a built.info -a ran.info -o all.info && \
		$(LCOV) --extract all.info '$(CURDIR)/harness/*' '$(CURDIR)/generators/*' -o own.info && \
		$(LCOV) --remove own.info '*/tests/*' -o product.info && genhtml --quiet -o html product.info && \
		lcov --summary product.info
	@test ! -e $(BUILD)/coverage/tests-failed || { echo 'coverage: some tests failed; see above' >&2; exit 1; }

pin-evidence: all
	@$(TEST_ENV) $(PYTHON) harness/tests/corpus_gate.py $(ARCHES)
