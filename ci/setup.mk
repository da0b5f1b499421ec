# Set-up. A folder's rules add the Debian packages that they need to PACKAGES or DEVELOPER_PACKAGES.

PACKAGES += gcc libc6-dev make pkg-config libglib2.0-dev libdw-dev libelf-dev libzstd-dev libjansson-dev \
	qemu-user binutils-multiarch $(foreach a,$(ARCHES),$($a.packages))
# To build elfutils; a git checkout needs the autotools too.
PACKAGES += bzip2 m4 rsync zlib1g-dev gawk $(if $(ELFUTILS_SRC),git autoconf automake autopoint flex bison)

export ELFUTILS_SRC ELFUTILS_PREFIX
own_libdw = $(if $(ELFUTILS_PREFIX),BUILD=$(BUILD) ci/elfutils.sh prefix "$$ELFUTILS_PREFIX" &&) \
	$(if $(ELFUTILS_SRC),BUILD=$(BUILD) ci/elfutils.sh src "$$ELFUTILS_SRC" &&) true

.PHONY: setup libdw
setup: ## Install what is missing and find a libdw to test; DEVELOPER=1 adds the lint tools
	@ci/packages.sh $(sort $(PACKAGES) $(if $(DEVELOPER),$(DEVELOPER_PACKAGES)))
	@$(own_libdw)
	@BUILD=$(BUILD) ci/elfutils.sh find

# Never uses the network.
libdw:
	@$(own_libdw)
	@BUILD=$(BUILD) ci/elfutils.sh require
