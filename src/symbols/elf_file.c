#include "symbols/elf_file.h"

#include "util/cursor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static char *hex_string(const uint8_t *bytes, size_t size)
{
	GString *text = g_string_sized_new(2 * size);
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(text, FALSE);
}

static char *build_id_among(Elf_Data *notes)
{
	GElf_Nhdr note;
	size_t name, value;
	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
		const uint8_t *bytes = notes->d_buf;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return hex_string(bytes + value, note.n_descsz);
	}
	return NULL;
}

static char *read_build_id(const struct elf_file *file)
{
	char *id = NULL;
	for (size_t i = 0; !id && i < file->section_count; i++)
		if (file->sections[i].type == SHT_NOTE)
			id = build_id_among(elf_getdata(elf_getscn(file->elf, i), NULL));
	return id ? id : g_strdup("");
}

static void read_sections(struct elf_file *file)
{
	size_t count, names;
	if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
		return;
	file->section_count = count;
	file->sections = g_new0(struct elf_section, count);
	for (size_t i = 0; i < count; i++) {
		GElf_Shdr header = {0};
		gelf_getshdr(elf_getscn(file->elf, i), &header);
		const char *name = elf_strptr(file->elf, names, header.sh_name);
		bool stored = header.sh_type != SHT_NOBITS && header.sh_offset <= file->size &&
			      header.sh_size <= file->size - header.sh_offset;
		file->sections[i] = (struct elf_section){
			.name = name ? name : "",
			.data = stored ? file->data + header.sh_offset : NULL,
			.address = header.sh_addr,
			.size = header.sh_size,
			.flags = header.sh_flags,
			.type = header.sh_type,
		};
	}
}

struct elf_file *elf_file_from_bytes(GBytes *bytes, const char *path, GError **error)
{
	g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
	file->path = g_strdup(path);
	file->bytes = g_bytes_ref(bytes);
	file->data = g_bytes_get_data(bytes, &file->size);

	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)file->data, file->size);
	GElf_Ehdr header;
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &header)) {
		fail(error, ERROR_DAMAGED, "%s: not an ELF file", path);
		return NULL;
	}
	file->machine = header.e_machine;
	file->address_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	read_sections(file);
	file->build_id = read_build_id(file);
	return g_steal_pointer(&file);
}

struct elf_file *elf_file_from_fd(int fd, const char *path, GError **error)
{
	struct stat status;
	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
		fail(error, ERROR_USAGE, "%s: not a regular file", path);
		return NULL;
	}
	g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, FALSE, error);
	if (!mapping) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapping);
	return elf_file_from_bytes(bytes, path, error);
}

struct elf_file *elf_file_open(const char *path, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A FIFO must not block.
	if (fd < 0) {
		fail_errno(error, "%s", path);
		return NULL;
	}
	struct elf_file *file = elf_file_from_fd(fd, path, error);
	close(fd);
	return file;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	g_bytes_unref(file->bytes);
	g_free(file->sections);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].data && g_str_equal(file->sections[i].name, name))
			return &file->sections[i];
	return NULL;
}

const struct elf_section *elf_file_code_at(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];
		if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
			return section;
	}
	return NULL;
}

static struct cursor section_cursor(const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);
	if (!section)
		return (struct cursor){.failed = true};
	return (struct cursor){section->data, section->size, .big_endian = file->big_endian};
}

static GStrv debug_roots(void)
{
	const char *extra = g_getenv("FNPROF_DEBUG_PATH");
	g_autofree char *list =
		g_strconcat("/usr/lib/debug", extra && *extra ? ":" : NULL, extra, NULL);
	return g_strsplit(list, ":", 0);
}

// The folder that really holds the file, since a link's neighbours are not the file's.
static char *real_folder(const struct elf_file *file)
{
	g_autofree char *real = realpath(file->path, NULL);
	return g_path_get_dirname(real ? real : file->path);
}

static struct elf_file *open_with_id(const char *path, const char *build_id)
{
	g_autoptr(ElfFile) file = elf_file_open(path, NULL);
	return file && g_str_equal(file->build_id, build_id) ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *find_by_id(const char *build_id)
{
	if (strlen(build_id) <= 2)
		return NULL;
	g_auto(GStrv) roots = debug_roots();
	struct elf_file *found = NULL;
	for (char **root = roots; *root && !found; root++) {
		g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root,
							build_id, build_id + 2);
		found = open_with_id(path, build_id);
	}
	return found;
}

static struct elf_file *open_linked(const struct elf_file *file, const char *path, uint32_t crc)
{
	g_autoptr(ElfFile) debug = elf_file_open(path, NULL);
	if (!debug)
		return NULL;
	// A link may bear the program's own name, and so lead back to the stripped file.
	if (!elf_file_section(debug, ".symtab") && !elf_file_section(debug, ".debug_info"))
		return NULL;
	// Build ids spare reading the whole file for its checksum.
	bool same = *file->build_id && *debug->build_id
			    ? g_str_equal(file->build_id, debug->build_id)
			    : crc32_z(0, debug->data, debug->size) == crc;
	return same ? g_steal_pointer(&debug) : NULL;
}

static struct elf_file *find_by_link(const struct elf_file *file)
{
	struct cursor in = section_cursor(file, ".gnu_debuglink");
	const char *name = cursor_string(&in);
	cursor_bytes(&in, -in.pos % 4);
	uint32_t crc = cursor_uint(&in, 4);
	if (in.failed)
		return NULL;

	g_autofree char *folder = real_folder(file);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
	g_auto(GStrv) roots = debug_roots();
	for (char **root = roots; *root; root++) {
		g_ptr_array_add(paths, g_build_filename(*root, folder, name, NULL));
		g_ptr_array_add(paths, g_build_filename(*root, name, NULL));
	}
	g_ptr_array_add(paths, g_build_filename(folder, name, NULL));

	struct elf_file *found = NULL;
	for (size_t i = 0; i < paths->len && !found; i++)
		found = open_linked(file, paths->pdata[i], crc);
	return found;
}

struct elf_file *elf_file_open_debug(const struct elf_file *file)
{
	struct elf_file *found = find_by_id(file->build_id);
	return found ? found : find_by_link(file);
}

struct elf_file *elf_file_open_supplement(const struct elf_file *file)
{
	struct cursor in = section_cursor(file, ".gnu_debugaltlink");
	const char *name = cursor_string(&in);
	if (in.failed)
		return NULL;
	g_autofree char *build_id = hex_string(in.data + in.pos, cursor_left(&in));
	g_autofree char *folder = real_folder(file);
	g_autofree char *path =
		g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
	struct elf_file *found = open_with_id(path, build_id);
	return found ? found : find_by_id(build_id);
}
