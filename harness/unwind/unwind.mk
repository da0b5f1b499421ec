# libframecheck.

$(BUILD)/gen/fallbacks.h: FORCE
	$(call update,$(patsubst arch/%/fallback.c,'FALLBACK(%)',$(sort $(wildcard arch/*/fallback.c))))
$(foreach f,harness/unwind/target harness/format/qemu_page,$(BUILD)/obj/$f.o $(BUILD)/tidy/$f.ok): $(BUILD)/gen/fallbacks.h

OBJCOPY ?= objcopy
SONAME := libframecheck.so.1
LIBFRAMECHECK := $(addprefix $(BUILD)/lib/,$(SONAME) libframecheck.so libframecheck.a pkgconfig/libframecheck.pc) \
	$(BUILD)/include/framecheck.h
PACKAGES += elfutils linux-perf/linux-tools-generic groff-base
DEVELOPER_PACKAGES += libtsan2

.PHONY: library install-library uninstall-library check-threads bench-library
library: $(LIBFRAMECHECK) ## Build libframecheck in build/lib and build/include
all: library

# One object with all that the library needs. Only fc_ names stay global, so that a static link
# cannot clash with a program's own names.
$(BUILD)/lib/libframecheck.o: $(call objects,harness/unwind/*.c) $(ARCHIVE)
	$(call say,LINK,$@) $(CC) -r -nostdlib -o $@ $^ && $(OBJCOPY) --wildcard --keep-global-symbol='fc_*' $@

$(BUILD)/lib/libframecheck.a: $(BUILD)/lib/libframecheck.o
	$(call say,AR,$@) rm -f $@ && $(AR) qcs $@ $<

$(BUILD)/lib/$(SONAME): $(BUILD)/lib/libframecheck.o harness/unwind/libframecheck.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=$(filter %.map,$^) $(call libs,libelf)

$(BUILD)/lib/libframecheck.so: | $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/lib/pkgconfig/libframecheck.pc: harness/unwind/libframecheck.pc.in Makefile
	$(call say,GEN,$@) sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/include/framecheck.h: harness/unwind/framecheck.h
	$(call say,COPY,$@) cp $< $@

install: install-library
uninstall: uninstall-library
install-library uninstall-library: export INSTALL_ROOT = $(DESTDIR)$(PREFIX)

install-library: library ## Install only libframecheck below PREFIX
	@install -D -m 755 -t "$$INSTALL_ROOT/lib" $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) "$$INSTALL_ROOT/lib/libframecheck.so"
	@install -D -m 644 -t "$$INSTALL_ROOT/lib" $(BUILD)/lib/libframecheck.a
	@install -D -m 644 -t "$$INSTALL_ROOT/lib/pkgconfig" $(BUILD)/lib/pkgconfig/libframecheck.pc
	@install -D -m 644 -t "$$INSTALL_ROOT/include" $(BUILD)/include/framecheck.h
	@install -D -m 644 -t "$$INSTALL_ROOT/share/man/man3" docs/man/libframecheck.3

uninstall-library:
	@rm -f $(patsubst $(BUILD)/%,"$$INSTALL_ROOT/%",$(LIBFRAMECHECK)) "$$INSTALL_ROOT/share/man/man3/libframecheck.3"
	@for folder in lib/pkgconfig include share/man/man3; do rmdir "$$INSTALL_ROOT/$$folder" 2>/dev/null || true; done

# The example is built as a user's program is: from the one header and the shared library.
$(BUILD)/examples/profile: examples/profile.c $(LIBFRAMECHECK)
	$(call say,CC,$<) $(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -I$(BUILD)/include \
		-L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lframecheck $(call libs,libdw)
$(BUILD)/tidy/examples/profile.ok: TIDY_FLAGS = -Iharness/unwind
test-inputs: $(BUILD)/examples/profile

TSAN_OBJECTS := $(patsubst %.c,$(BUILD)/obj/tsan/%.o,$(wildcard harness/unwind/*.c) \
	harness/tables/image.c harness/tests/unit/test_library_threads.c)
$(TSAN_OBJECTS): $(BUILD)/obj/tsan/%.o: %.c $(BUILD)/gen/fallbacks.h | $(GENERATED)
	$(call say,TSAN,$<) $(CC) $(HOST_CPPFLAGS) -pthread -O1 -g -fsanitize=thread -MMD -MP -c -o $@ $<
$(BUILD)/tests/tsan_library_threads: $(TSAN_OBJECTS) $(ARCHIVE)
	$(LINK) -fsanitize=thread $(call libs,$(LIBRARIES) cmocka) -ldl

check-more: check-threads
# GCC 12's ThreadSanitizer cannot cope with the address randomisation of recent kernels.
check-threads: $(BUILD)/tests/tsan_library_threads ## Run libframecheck's threaded tests under ThreadSanitizer
	@TSAN_OPTIONS=halt_on_error=1 $$(setarch -R true 2>/dev/null && echo setarch -R) $<

LIBRARY_BENCH_ARCHES := $(filter x86_64 aarch64,$(ARCHES))
$(BUILD)/bench/library: $(call objects,harness/bench/library.c $(addprefix harness/adapters/elfutils/,libdw.c process.c)) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl

BENCHES += bench-library
# Both unwinders run in one process, on the libelf that belongs to the newest libdw.
bench-library: $(BUILD)/bench/library libdw $(LIBRARY_BENCH_ARCHES:%=$(BUILD)/recordings/%/callback-libc-dynamic.fcr) ## Time libframecheck against dwflst_sample_getframes, and by SFrame
	@libdir=$$(printf '%s\n' $(abspath $(BUILD))/elfutils/0.*/lib | sort -V | tail -n 1) && \
		LD_LIBRARY_PATH=$$libdir $< "$$libdir" --files corpus/x86_64/leaf-static.fcr $(filter %.fcr,$^) --sframe $(LIBRARY_BENCH_ARCHES:%=corpus/%/alloca-pie.sframe3.fcr)
