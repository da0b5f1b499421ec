# `framecheck audit`, and the two long runs that test it.

$(ARCHIVE): $(call objects,harness/audit/*.c)

# The tests audit what OCaml and clang compile, and damage a recording with zstd.
PACKAGES += ocaml zstd $(firstword $(LLVM_PACKAGES))

DEBIAN_ROOTS = $(addprefix $(BUILD)/deps/debian-roots/,$(filter $(MAIN_ARCHES),$(ARCHES)))

$(BUILD)/deps/debian-roots/%/packages.txt:
	$(call say,FETCH,$(@D)) rmdir $(@D) && \
		harness/audit/debian-root.sh $($*.debian) $(@D) busybox lua5.4 sqlite3 xz-utils libc6-dbg

.PHONY: audit-debian audit-falsify
audit-debian: all $(DEBIAN_ROOTS:%=%/packages.txt) ## Fetch Debian's busybox, Lua, SQLite and xz for each main target, and audit them
	@$(PYTHON) harness/audit/real_programs.py $(FRAMECHECK) $(BUILD)/audit-debian $(DEBIAN_ROOTS)

FALSIFIED = $(addprefix audit-falsify-,$(filter $(MAIN_ARCHES),$(ARCHES)))

audit-falsify: $(FALSIFIED) ## Falsify each CFI directive of a program in turn, and see that audit names its function
check-more: $(firstword $(FALSIFIED))

audit-falsify-%: all $$(call guest_runtime,$$*,static)
	@$(PYTHON) harness/audit/falsify.py $(FRAMECHECK) $(BUILD)/audit-falsify/$* $* $($*.cc) \
		$(GUEST_FLAGS) $(call guest_flags,$*,static) -Iarch/$* -Ifixtures $(filter %.o,$^)

.PHONY: audit-languages
audit-languages: all ## Audit programs from clang, BOLT, Rust and Go
	@: $(call need,$(CLANG),run 'make setup DEVELOPER=1')$(call need,rustc,install rustc)$(call need,go,install golang-go)$(call need,llvm-bolt-19,install bolt-19 and libbolt-19-dev)
	@$(PYTEST) harness/tests/slow_languages.py
