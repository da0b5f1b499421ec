# The programs that read the reports back in tests.

PACKAGES += perl parallel python3-junitparser
DEVELOPER_PACKAGES += chromium chromium-driver python3-selenium fonts-dejavu-core pngquant

.PHONY: check-html check-more report-picture
check-more: check-html
check-html: all libdw ## Test the HTML report in headless Chromium
	@$(PYTEST) -n0 --basetemp=$(BUILD)/html-tests harness/tests/slow_html.py

report-picture: all libdw ## Take docs/report.png again
	@$(FRAMECHECK) check --expect corpus/expectations --allow-unlisted --gate elfutils --format html \
		--unwinder reference --unwinder elfutils --unwinder elfutils-callbacks \
		$(MAIN_ARCHES:%=corpus/%) corpus/arm corpus/i386 >$(BUILD)/report.html || [ $$? = 1 ]
	@PYTHONDONTWRITEBYTECODE=1 $(PYTHON) harness/tests/browser.py $(BUILD)/report.html u1-x86_64 $(BUILD)/report.png
	@pngquant --force --nofs --strip --output docs/report.png 64 $(BUILD)/report.png
