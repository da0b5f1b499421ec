# Installation and the release tarball. framecheck finds its files from where it really is, so no
# path is compiled in and an installed tree can be moved.

PREFIX ?= /usr/local
# Not every shell expands PREFIX=~/.local.
ifneq ($(filter ~/%,$(firstword $(PREFIX))),)
override PREFIX := $(HOME)$(patsubst ~/%,/%,$(PREFIX))
endif
PACKAGES += groff-base xz-utils

MANUAL := $(BUILD)/man/framecheck.1
DIST := $(BUILD)/framecheck-$(VERSION).tar.gz
DIST_VECTORS := $(BUILD)/framecheck-vectors-$(VERSION).tar.xz

$(MANUAL): $(FRAMECHECK) ci/manual.py
	$(call say,MAN,$(@D)) rm -f $(@D)/*.1 && $(PYTHON) ci/manual.py $(FRAMECHECK) $(@D)

# Through the environment, so that no character of a path needs quoting.
install uninstall: export INSTALL_ROOT = $(DESTDIR)$(PREFIX)

.PHONY: man install uninstall dist dist-vectors
man: $(MANUAL) ## Write the manual pages to build/man

install: all $(MANUAL) ## Install below PREFIX (default: /usr/local), staged in DESTDIR if that is set
	@ci/install.sh install "$$INSTALL_ROOT" $(BUILD) $(sort $(PROGRAMS))

uninstall: ## Remove what `make install` put below PREFIX
	@ci/install.sh uninstall "$$INSTALL_ROOT"

# Scripts take its standard output for the name of the sources' tarball.
dist: ## Pack the sources as build/framecheck-VERSION.tar.gz, and the probes as test vectors
	@mkdir -p $(BUILD) && ci/dist.sh $(DIST) && echo $(DIST)
	@$(MAKE) --no-print-directory dist-vectors >&2

dist-vectors: $(FRAMECHECK)
	@ci/dist.sh $(DIST_VECTORS) $(FRAMECHECK) && echo $(DIST_VECTORS)

.PHONY: check-install check-more
check-more: check-install
check-install: all libdw ## Install from the tarball, delete the sources, and use it as another user
	@$(PYTEST) -n0 harness/tests/slow_install.py
