# The programs that read the reports back in tests.

PACKAGES += perl parallel python3-junitparser
DEVELOPER_PACKAGES += chromium chromium-driver python3-selenium fonts-dejavu-core

.PHONY: check-html check-more report-picture
check-more: check-html
check-html: all libdw ## Test the HTML report in headless Chromium
	@$(PYTEST) -n0 harness/tests/slow_html.py

# The debuggers take milliseconds for a sample, and far longer in a deep stack.
PICTURED := reference reference-sframe elfutils elfutils-perf elfutils-callbacks libunwind perf libgcc llvm-libunwind gdb lldb
pictured_corpus = $(if $(filter gdb lldb,$1),$(filter-out %/deep_recursion-static.fcr,$(wildcard corpus/x86_64/*.fcr)),$(MAIN_ARCHES:%=corpus/%))

$(BUILD)/picture/%.json: FORCE | subjects libdw
	$(call say,CHECK,$*) $(FRAMECHECK) check --unwinder $* --expect corpus/expectations --allow-unlisted --layout all --timeout 120 -j1 --format json \
		$(call pictured_corpus,$*) >$@ || [ $$? = 1 ]

report-picture: $(PICTURED:%=$(BUILD)/picture/%.json) ## Judge every subject, and draw requirements by unwinders in docs/matrix.svg, which git ignores
	@$(PYTHON) ci/matrix_picture.py $^ >docs/matrix.svg
