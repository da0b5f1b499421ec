# The subjects that are given a replica of the process, or are in a stage. Their adapters are always
# built; subjects.mk provides what those run.

REPLICA_ADAPTERS := $(addprefix $(BUILD)/adapters/,core debugger inside libunwind perf)
PROGRAMS += $(filter-out %/libunwind,$(REPLICA_ADAPTERS))
$(REPLICA_ADAPTERS): $(BUILD)/adapters/%: $(BUILD)/obj/harness/replicas/%.o \
		$(call objects,$(addprefix harness/replicas/,backtrace.c replica.c staging.c tool.c)) $(ARCHIVE)
	$(LINK) $(call libs,$(LIBRARIES)) -ldl
$(BUILD)/obj/harness/replicas/debugger.o: $(wildcard harness/replicas/*_agent.py)

# The stages. These take a target.
STAGE := harness/replicas/stage
STAGE_INPUTS := $(wildcard $(STAGE)/* arch/*/stage.h) harness/adapters/stopwatch.h harness/replicas/replicas.mk
stage_flags = -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -I. -iquote arch/$1 -O2 -fasynchronous-unwind-tables $(WARNINGS) \
	$(STAGE)/crash.c -Wl,--wrap=abort
$(foreach f,crash local remote,$(BUILD)/tidy/$(STAGE)/$f.ok): TIDY_FLAGS = -DSTAGE_VERSION='"1"' -iquote arch/$(NATIVE_ARCH)

# $(call link_local,ARCH,VERSION,ARCHIVE,LIBRARY): without an archive it gets the compiler's libgcc. orders.h has the same first address.
link_local = $($1.cc) -I. -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-pie -c -o $@.o $(STAGE)/trampoline.c && \
	$($1.cc) $(stage_flags) -fno-pie -static -DSTAGE_VERSION="\"$2\"" -o $@ $(STAGE)/local.c $@.o \
	-Wl,-Ttext-segment=0x60000000,--section-start=.trampoline=0x61000000,--eh-frame-hdr,--wrap=dl_iterate_phdr,--wrap=_dl_find_object \
	$(if $3,-Xlinker --whole-archive $3 -Xlinker --no-whole-archive) $4 && rm $@.o

# $(call link_remote,ARCH,FOLDER), with Debian's libunwind-dev there. That needs liblzma only for names, which no stage asks for.
# A later release names strtol as glibc 2.38 does, and has debug relocations that binutils 2.40 dies of on riscv.
LZMA_FUNCTIONS := index_buffer_decode index_end index_size index_uncompressed_size stream_buffer_decode stream_footer_decode
link_remote = $($1.cc) $(stage_flags) -fno-pie -static -isystem "$$(dirname $2/usr/include/*/libunwind.h)" -o $@ $(STAGE)/remote.c \
	$2/usr/lib/*/libunwind-generic.a $2/usr/lib/*/libunwind.a $(LZMA_FUNCTIONS:%=-Wl,--defsym=lzma_%=_exit) \
	-Wl,--defsym=__isoc23_strtol=strtol,--strip-debug $($1.stage_flags)

# The system's libunwind is one of the default unwinders, on the hosts for which there are pins.
ifneq ($(filter $(LIBUNWIND_HOSTS:%=%-%),$(or $(shell $(CC) -dumpmachine 2>/dev/null),$(NATIVE_ARCH)-)),)
PACKAGES += libunwind-dev
PROGRAMS += $(if $(shell $(PKG_CONFIG) --exists libunwind-generic 2>/dev/null && echo yes),$(addprefix $(BUILD)/adapters/,libunwind libunwind-on-$(NATIVE_ARCH)))
endif
$(BUILD)/adapters/libunwind-on-$(NATIVE_ARCH): $(STAGE_INPUTS)
	$(call say,CC,$@) $(CC) $(call stage_flags,$(NATIVE_ARCH)) $(CFLAGS) $(LDFLAGS) -o $@ $(STAGE)/remote.c $(call libs,libunwind-generic) -ldl
