# `framecheck audit`, and the two long runs that test it.

$(ARCHIVE): $(call objects,harness/audit/*.c)

DEBIAN_ROOTS = $(addprefix $(BUILD)/deps/debian-roots/,$(filter $(MAIN_ARCHES),$(ARCHES)))

$(BUILD)/deps/debian-roots/%/packages.txt:
	$(call say,FETCH,$(@D)) rmdir $(@D) && \
		harness/audit/debian-root.sh $($*.debian) $(@D) busybox lua5.4 sqlite3 xz-utils libc6-dbg

.PHONY: audit-debian audit-falsify
audit-debian: all $(DEBIAN_ROOTS:%=%/packages.txt) ## Fetch Debian's busybox, Lua, SQLite and xz for each main target, and audit them
	@$(PYTHON) harness/audit/real_programs.py $(FRAMECHECK) $(BUILD)/audit-debian $(DEBIAN_ROOTS)
