// pprof's profile.proto: the field numbers, and what the reader and the writer agree on.
//
// Both work on the wire format directly. A generated decoder would allocate every sample, and a
// generated encoder would need every stack spelled out in memory at once.
#pragma once

#include "format/format.h"

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DROP_FRAMES,
	PROFILE_KEEP_FRAMES,
	PROFILE_TIME,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_TYPE,
	PROFILE_DOC_URL,
	PROFILE_FIELDS,
};

enum value_type_field {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum sample_field {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum label_field {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER
};
enum location_field {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum line_field {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum function_field {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_FILE,
	FUNCTION_LINE
};

enum mapping_field {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};

// pprof's names for METRIC_TIME and UNIT_NANOSECONDS.
#define PPROF_TIME "cpu"
#define PPROF_NANOSECONDS "nanoseconds"

// The labels that hold a sample's thread.
#define LABEL_THREAD "thread"
#define LABEL_PROCESS "process"
#define LABEL_TID "tid"
#define LABEL_PID "pid"

bool pprof_sniff(const struct input *input);
bool pprof_read(const struct input *input, const struct read_options *options,
		struct profile *profile, GError **error);
