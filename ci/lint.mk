# Static checks. clang-tidy is slow, so each file leaves a stamp and is checked again only on a change.

DEVELOPER_PACKAGES += clang-format clang-tidy shellcheck mypy flake8 libasan8 libubsan1

SOURCE_FOLDERS := $(wildcard arch ci .ci corpus docs examples fixtures generators harness)
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cc' | sort)
SHELL_FILES = .ci/run $(shell find $(SOURCE_FOLDERS) -name '*.sh' -o -name '*.bash' | sort)
PYTHON_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.py' ! -path 'harness/tests/*' | sort)
lint_tool = $(call need,$1,run 'make setup DEVELOPER=1') $1

# Guest code is checked for its own target, or else for x86_64.
guest_arch = $(if $(findstring /fixtures/,$1),$(word 2,$(subst /, ,$1)),$(if $(filter fixtures/%,$1),x86_64))
guest_cppflags = -std=gnu11 -Ifixtures -Iarch/$(guest_arch) -DRELOCATABLE -DPLUGIN=1 -DPROGRAMS=
cpp_flags = $(if $(guest_arch),$(guest_cppflags),$(HOST_CPPFLAGS) $(TIDY_FLAGS))
tidy_flags = $(cpp_flags) $(if $(findstring /fixtures/,$1),--target=$($(guest_arch).triple) -ffreestanding $($1.tidy))

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $$(GENERATED)
	$(call say,TIDY,$<) $(call lint_tool,clang-tidy) --quiet $< -- $(call tidy_flags,$<) >$(@:.ok=.log) 2>&1 || \
		{ cat $(@:.ok=.log); exit 1; }
	@$(CC) $(call cpp_flags,$<) -MM -MG -MP -MT $@ -MF $(@:.ok=.d) $< && touch $@

-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)

.PHONY: lint lint-text lint-tidy lint-warnings format host-programs
lint: lint-text lint-tidy lint-warnings ## Check format, static analysis, warnings, scripts and layering

lint-text:
	@$(call lint_tool,clang-format) --dry-run -Werror $(C_FILES)
	@$(call lint_tool,shellcheck) $(SHELL_FILES)
	@$(call lint_tool,mypy) --strict --no-error-summary --cache-dir=$(BUILD)/mypy $(PYTHON_FILES)
	@$(call lint_tool,flake8) $(SOURCE_FOLDERS)
	@ci/layers.sh

# The test cases misbehave on purpose.
lint-tidy: $$(patsubst %.c,$(BUILD)/tidy/%.ok,$$(filter-out harness/tests/cases/%,$$(filter %.c,$$(C_FILES))))

lint-warnings:
	@$(MAKE) BUILD=$(BUILD)/werror WERROR=1 host-programs

host-programs: all $$(UNIT_TESTS) $$(TEST_TOOLS)

format: ## Format the C sources
	@$(call lint_tool,clang-format) -i $(C_FILES)
