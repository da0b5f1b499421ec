#include "harness/format/qemu_page.h"

#include "arch/fallback.h"

#define FALLBACK(name) extern const struct fallback fallback_##name;
#include "fallbacks.h"
#undef FALLBACK

enum {
	RECORDED_PAGE_SIZE = 4096
};

static const struct fallback *fallback_of(const struct arch *arch)
{
#define FALLBACK(target)                      \
	if (strcmp(arch->name, #target) == 0) \
		return &fallback_##target;
#include "fallbacks.h"
#undef FALLBACK
	return NULL;
}

GBytes *qemu_page_recall(const struct summary *summary, const struct mapping *mapping)
{
	if (!mapping_is_qemu_sigreturn(mapping) ||
	    mapping->end - mapping->start != RECORDED_PAGE_SIZE)
		return NULL;
	const struct fallback *fallback = fallback_of(summary->arch);
	const char *qemu = summary_property(summary, "qemu");

	/* The tests compare only this release's page with the table; later ones map a vDSO. */
	if (!fallback || !fallback->qemu_sigreturn || !qemu || !strstr(qemu, " version 7.2."))
		return NULL;
	uint8_t *page = g_malloc0(RECORDED_PAGE_SIZE);

	memcpy(page, fallback->qemu_sigreturn, fallback->qemu_sigreturn_size);
	return g_bytes_new_take(page, RECORDED_PAGE_SIZE);
}
