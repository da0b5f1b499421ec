# Small live programs that show the catalogues' defects without framecheck.

.PHONY: confirm
confirm: subjects ## Show each catalogued defect in a live program; SUBJECTS narrows it, and NEWEST=1 adds Debian testing's releases
	@PYTHONDONTWRITEBYTECODE=1 FRAMECHECK_BUILD=$(abspath $(BUILD)) SUBJECTS='$(SUBJECTS)' NEWEST=$(NEWEST) $(PYTHON) -m pytest -q -p no:cacheprovider harness/confirm
