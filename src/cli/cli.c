#include "cli/cli.h"

#include "util/text.h"

#include <stdio.h>
#include <string.h>

GOptionContext *cli_options(const struct command *command, const GOptionEntry *entries)
{
	g_autofree char *name = g_strconcat("fnprof ", command->name, NULL);
	g_set_prgname(name);
	GOptionContext *options = g_option_context_new(command->operands);
	g_autofree char *summary =
		g_strdup_printf("Examples:\n%s\n\n%s.", command->examples, command->summary);
	g_option_context_set_summary(options, summary);
	g_option_context_add_main_entries(options, entries, NULL);
	return options;
}

bool cli_parse(GOptionContext *options, int *argc, char ***argv, GError **error)
{
	if (!g_option_context_parse(options, argc, argv, error))
		return false;
	// GLib keeps the separator when an operand after it starts with a dash.
	for (int i = 1; i < *argc; i++) {
		if (g_str_equal((*argv)[i], "--")) {
			memmove(*argv + i, *argv + i + 1, (*argc - i) * sizeof(**argv));
			(*argv)[--*argc] = NULL;
			break;
		}
	}
	return true;
}

void cli_message(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *safe = text_printable(text);
	fprintf(stderr, "fnprof: %s\n", safe);
}

int cli_fail(const GError *error)
{
	cli_message("%s", error->message);
	bool usage = error->domain == G_OPTION_ERROR ||
		     g_error_matches(error, FNPROF_ERROR, ERROR_USAGE);
	return usage ? STATUS_USAGE : STATUS_FAILED;
}
