// Finds the command and runs it.
#include "cli/cli.h"

#include <locale.h>
#include <stdio.h>

#define ENTRY(name) extern const struct command name;
#include "command_table.inc"
#undef ENTRY

static const struct command *const commands[] = {
#define ENTRY(name) &(name),
#include "command_table.inc"
#undef ENTRY
	NULL,
};

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (g_str_equal((*command)->name, name))
			return *command;
	return NULL;
}

static void print_help(FILE *out)
{
	fputs("Usage: fnprof COMMAND [OPTION...]\n\n"
	      "Examples:\n"
	      "  fnprof record -- ./program    count every call and sample the time\n"
	      "  fnprof report                 see which function costs what\n\n"
	      "Commands:\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-8s %s\n", (*command)->name, (*command)->summary);
	fputs("\n`fnprof COMMAND --help` gives a command's options.\n", out);
}

int main(int argc, char **argv)
{
	// Only the character set follows the user's locale: numbers in files never do.
	setlocale(LC_CTYPE, "");

	// A link that is named after a command, such as `gprof`, runs that command.
	g_autofree char *called_as = g_path_get_basename(argv[0]);
	const struct command *command = find_command(called_as);
	if (command)
		return command->run(command, argc, argv);

	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
		print_help(stdout);
		return STATUS_OK;
	}
	if (g_str_equal(argv[1], "--version")) {
		puts("fnprof " FNPROF_VERSION);
		return STATUS_OK;
	}
	command = find_command(argv[1]);
	if (!command) {
		cli_message("there is no command '%s': see `fnprof --help`", argv[1]);
		return STATUS_USAGE;
	}
	return command->run(command, argc - 1, argv + 1);
}
