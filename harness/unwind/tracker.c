/* The tracker's lifetime and attributes. */
#include "harness/unwind/tracker.h"

#include <stdlib.h>

#include "harness/unwind/lock.h"
#include "harness/unwind/process.h"
#include "harness/unwind/workspace.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	SAFE_FALLBACKS = FC_FALLBACK_SIGNAL_TRAMPOLINE | FC_FALLBACK_PLT,
	ALL_FALLBACKS = SAFE_FALLBACKS | FC_FALLBACK_FRAME_POINTER | FC_FALLBACK_POPPED_SLOT,
};

static const struct {
	uint64_t initial, min, max;
} numbers[ATTRIBUTE_LIMIT] = {
	[FC_ATTR_PERF_MASK] = {0, 0, UINT64_MAX},
	[FC_ATTR_FRAME_LIMIT] = {1024, 0, UINT64_MAX},
	[FC_ATTR_SIGNATURE_MASK] = {0, 0, UINT64_MAX},
	[FC_ATTR_FALLBACKS] = {SAFE_FALLBACKS, 0, ALL_FALLBACKS},
	[FC_ATTR_CACHE_SIZE] = {2 * MIB, PLAN_CACHE_MIN_SIZE, 1024 * MIB},
	[FC_ATTR_LIVE_STACK_SIZE] = {8 * MIB, 0, 1024 * MIB},
	[FC_ATTR_LIVE_TIMEOUT_MS] = {2000, 1, UINT32_MAX},
	[FC_ATTR_TABLES] = {ALL_TABLES, 1, UINT32_MAX},
};

_Static_assert(FC_TABLES(FC_TABLE_EH_FRAME, FC_TABLE_DEBUG_FRAME, FC_TABLE_EXIDX,
			 FC_TABLE_SFRAME) == ALL_TABLES,
	       "the attribute is used as it is");

struct fc_tracker *fc_tracker_create(void)
{
	struct fc_tracker *tracker = calloc(1, sizeof(*tracker));

	if (tracker)
		tracker->files = file_cache_create();
	if (!tracker || !tracker->files) {
		free(tracker);
		return NULL;
	}
	atomic_init(&tracker->settings_serial, 1);
	pthread_mutex_init(&tracker->lock, NULL);
	for (int key = 0; key < ATTRIBUTE_LIMIT; key++)
		tracker->settings.number[key] = numbers[key].initial;
	thread_map_init(&tracker->threads);
	return tracker;
}

void fc_tracker_destroy(struct fc_tracker *tracker)
{
	if (!tracker)
		return;
	for (size_t i = 0; i < WORKSPACE_SLOTS; i++)
		workspace_destroy(tracker->slots[i].workspace);
	thread_map_deinit(&tracker->threads);
	process_table_deinit(&tracker->processes);
	file_cache_destroy(tracker->files);
	free(tracker->settings.regs_mapping);
	pthread_mutex_destroy(&tracker->lock);
	free(tracker);
}

static bool is_known(enum fc_attribute key)
{
	return (int)key >= FC_ATTR_REGS_MAPPING && (int)key < ATTRIBUTE_LIMIT;
}

static bool set_mapping(struct settings *settings, const void *mapping, size_t count)
{
	int *copy = count ? calloc(count, sizeof(*copy)) : NULL;

	if (count && !copy)
		return false;
	free(settings->regs_mapping);
	settings->regs_mapping = count ? memcpy(copy, mapping, count * sizeof(*copy)) : NULL;
	settings->n_regs_mapping = count;
	return true;
}

static enum fc_status check_tables(table_order order)
{
	unsigned seen = 0;

	for (; order; order >>= 8) {
		const unsigned table = order & 0xff;

		if (table > TABLE_KINDS)
			return FC_ERROR_UNSUPPORTED;
		if (!table || seen >> table & 1)
			return FC_ERROR_ARGUMENT;
		seen |= 1U << table;
	}
	return FC_OK;
}

static enum fc_status set(struct settings *settings, enum fc_attribute key, const void *value,
			  size_t size)
{
	uint64_t number;

	if (key == FC_ATTR_REGS_MAPPING) {
		if (size % sizeof(int) || (size && !value))
			return FC_ERROR_ARGUMENT;
		return set_mapping(settings, value, size / sizeof(int)) ? FC_OK : FC_ERROR_MEMORY;
	}
	if (size != sizeof(number) || !value)
		return FC_ERROR_ARGUMENT;
	memcpy(&number, value, size);
	if (number < numbers[key].min || number > numbers[key].max)
		return key == FC_ATTR_FALLBACKS ? FC_ERROR_UNSUPPORTED : FC_ERROR_ARGUMENT;
	const enum fc_status status =
		key == FC_ATTR_TABLES ? check_tables((uint32_t)number) : FC_OK;

	if (status == FC_OK)
		settings->number[key] = number;
	return status;
}

enum fc_status fc_tracker_set(struct fc_tracker *tracker, enum fc_attribute key, const void *value,
			      size_t size)
{
	HOLD(&tracker->lock);
	const enum fc_status status =
		is_known(key) ? set(&tracker->settings, key, value, size) : FC_ERROR_UNSUPPORTED;

	if (status == FC_OK)
		atomic_fetch_add(&tracker->settings_serial, 1);
	return status;
}

enum fc_status fc_tracker_get(struct fc_tracker *tracker, enum fc_attribute key, void *value,
			      size_t *size)
{
	HOLD(&tracker->lock);
	const struct settings *settings = &tracker->settings;
	const bool is_mapping = key == FC_ATTR_REGS_MAPPING;

	if (!is_known(key))
		return FC_ERROR_UNSUPPORTED;
	const size_t room = value ? *size : 0;

	*size = is_mapping ? settings->n_regs_mapping * sizeof(int) : sizeof(uint64_t);
	if (*size > room)
		return FC_ERROR_ARGUMENT;
	if (value && *size)
		memcpy(value,
		       is_mapping ? (const void *)settings->regs_mapping : &settings->number[key],
		       *size);
	return FC_OK;
}

uint64_t tracker_number(struct fc_tracker *tracker, enum fc_attribute key)
{
	HOLD(&tracker->lock);

	return tracker->settings.number[key];
}

bool tracker_copy_settings(struct fc_tracker *tracker, struct settings *copy, unsigned long *serial)
{
	HOLD(&tracker->lock);
	const struct settings *settings = &tracker->settings;

	if (!set_mapping(copy, settings->regs_mapping, settings->n_regs_mapping))
		return false;
	memcpy(copy->number, settings->number, sizeof(copy->number));
	*serial = atomic_load(&tracker->settings_serial);
	return true;
}
