#include "harness/results/ranges.h"

#include <inttypes.h>

#include "harness/base/text.h"

#define RANGE(ranges, i) g_array_index(ranges, struct range, i)

GArray *ranges_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t number)
{
	if (ranges->len && RANGE(ranges, ranges->len - 1).last + 1 == number)
		RANGE(ranges, ranges->len - 1).last = number;
	else
		g_array_append_vals(ranges, &(struct range){number, number}, 1);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

void ranges_normalise(GArray *ranges)
{
	guint kept = 0;

	g_array_sort(ranges, compare_ranges);
	for (guint i = 0; i < ranges->len; i++) {
		if (kept && RANGE(ranges, i).first <= RANGE(ranges, kept - 1).last + 1)
			RANGE(ranges, kept - 1).last =
				MAX(RANGE(ranges, kept - 1).last, RANGE(ranges, i).last);
		else
			RANGE(ranges, kept++) = RANGE(ranges, i);
	}
	g_array_set_size(ranges, kept);
}

bool ranges_contain(const GArray *ranges, uint64_t number)
{
	for (guint low = 0, high = ranges->len; low < high;) {
		guint middle = (low + high) / 2;

		if (number < RANGE(ranges, middle).first)
			high = middle;
		else if (number > RANGE(ranges, middle).last)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

bool ranges_add_text(GArray *ranges, const char *text)
{
	g_auto(GStrv) words = text_split_list(text);

	for (size_t i = 0; words[i]; i++) {
		g_auto(GStrv) ends = g_strsplit(words[i], "-", 2);
		struct range range;

		if (!text_to_number(ends[0], INT64_MAX, &range.first) ||
		    !text_to_number(ends[1] ? ends[1] : ends[0], INT64_MAX, &range.last) ||
		    range.last < range.first)
			return false;
		g_array_append_val(ranges, range);
	}
	ranges_normalise(ranges);
	return true;
}

char *ranges_text(const GArray *ranges)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < ranges->len; i++) {
		g_string_append_printf(text, "%s%" PRIu64, i ? " " : "", RANGE(ranges, i).first);
		if (RANGE(ranges, i).last != RANGE(ranges, i).first)
			g_string_append_printf(text, "-%" PRIu64, RANGE(ranges, i).last);
	}
	return g_string_free(text, FALSE);
}
