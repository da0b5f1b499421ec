#include "harness/format/mirror.h"

#include <glib.h>
#include <string.h>

void mirror_deinit(struct mirror *mirror)
{
	g_free(mirror->bytes);
	*mirror = (struct mirror){0};
}

uint8_t *mirror_window(struct mirror *mirror, uint64_t top, size_t size)
{
	if (mirror->top != top)
		mirror_deinit(mirror);
	if (!mirror->bytes || size > mirror->capacity) {
		size_t capacity = mirror_room_for(size);
		uint8_t *bytes = g_malloc0(capacity);

		if (mirror->bytes)
			memcpy(bytes + capacity - mirror->capacity, mirror->bytes,
			       mirror->capacity);
		g_free(mirror->bytes);
		*mirror = (struct mirror){top, bytes, capacity};
	}
	return mirror->bytes + mirror->capacity - size;
}
