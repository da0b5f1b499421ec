# Set-up. A folder's rules add the Debian packages that they need to PACKAGES or DEVELOPER_PACKAGES,
# in the notation of packages.sh.

PACKAGES += gcc libc6-dev make pkg-config libglib2.0-dev libdw-dev libelf-dev libzstd-dev libjansson-dev \
	zlib1g-dev liblzma-dev libbz2-dev qemu-user binutils-multiarch $(foreach a,$(ARCHES),$($a.packages))
# To build elfutils; a git checkout needs the autotools too.
PACKAGES += curl ca-certificates bzip2 m4 rsync gawk $(if $(ELFUTILS_SRC),git autoconf automake autopoint flex bison)

# To sign the repository that the tests of set-up make.
PACKAGES += gpg gpg-agent

# The tests and the benchmarks then run the QEMU that framecheck does.
export PATH := $(if $(FRAMECHECK_QEMU),$(FRAMECHECK_QEMU):)$(abspath $(BUILD))/qemu/bin:$(PATH):$(abspath $(BUILD))/bin

export ELFUTILS_SRC ELFUTILS_PREFIX
own_libdw = $(if $(ELFUTILS_PREFIX),BUILD=$(BUILD) ci/elfutils.sh prefix "$$ELFUTILS_PREFIX" &&) \
	$(if $(ELFUTILS_SRC),BUILD=$(BUILD) ci/elfutils.sh src "$$ELFUTILS_SRC" &&) true

.PHONY: setup setup-findings libdw
setup: ## Install what is missing and find a QEMU and a libdw; DEVELOPER=1 adds the lint tools, SUBJECTS more unwinders
	@ci/packages.sh $(patsubst %,'%',$(sort $(PACKAGES) $(if $(DEVELOPER),$(DEVELOPER_PACKAGES))))
	@rm -f $(BUILD)/setup-findings && $(MAKE) HOST= $(FRAMECHECK) $(PLUGIN)
	@BUILD=$(BUILD) ci/qemu.sh provide $(ARCHES)
	@$(MAKE) HOST= setup-findings
	@$(own_libdw)
	@BUILD=$(BUILD) ci/elfutils.sh find
	@$(if $(SUBJECTS),$(MAKE) HOST= subjects)

# Some systems give their own compiler no triple in its name.
native_tools = $(foreach tool,gcc g++ objcopy objdump readelf strip,{ command -v $1-$(tool) >/dev/null || ln -sf "$$(command -v $(tool))" $(BUILD)/bin/$1-$(tool); };)
has_compiler = $(if $(filter no,$($1.libc)),command -v $(firstword $($1.cc)),\
	echo 'int main() {}' | $($1.cxx) -x c++ -static -o $(BUILD)/deps/empty -) >/dev/null 2>&1
# An assembler refuses SFrame only once it meets CFI directives, and arm's compiler writes none.
has_sframe = echo 'void f(void) {} __asm__(".text; .cfi_startproc; .cfi_endproc");' | $($1.cc) -x c -c -fasynchronous-unwind-tables -Wa,--gsframe,--fatal-warnings -o $(BUILD)/deps/empty - >/dev/null 2>&1

# A make of its own, which sees the tools that have just been installed.
setup-findings:
	@mkdir -p $(BUILD)/bin $(BUILD)/deps; $(if $($(NATIVE_ARCH).triple),$(call native_tools,$($(NATIVE_ARCH).triple)))
	@{ echo NO_COMPILER := $$($(foreach a,$(ARCHES),$(call has_compiler,$a) || echo $a;)); \
		echo HAS_SFRAME := $$($(foreach a,$(ALL_ARCHES),$(call has_sframe,$a) && echo $a;)); \
		echo NO_PLUGIN := $$(BUILD=$(BUILD) ci/qemu.sh lacking $(ARCHES)); } >$(BUILD)/setup-findings
	@$(MAKE) name-gaps

# Never uses the network.
libdw:
	@$(own_libdw)
	@BUILD=$(BUILD) ci/elfutils.sh require

.PHONY: check-distro
check-distro: ## Run the README's two commands in a new, minimal root of Debian's DISTRO: bookworm, trixie or testing
	$(if $(filter bookworm trixie testing,$(DISTRO)),,$(error set DISTRO to bookworm, trixie or testing))
	@BUILD=$(BUILD) ci/distro.sh $(DISTRO) $(BUILD)/distro/$(DISTRO) 'ARCHES=$(ARCHES)'
