#include "format/gimp/delta.h"

// GIMP has 30 variables, and takes at most 256 threads of 256 frames.
enum {
	VALUE_LIMIT = 1024,
	THREAD_LIMIT = 1024,
	FRAME_LIMIT = 4096,
};

static void free_value(void *pointer)
{
	struct delta_value *value = pointer;
	g_free(value->name);
	g_string_free(value->text, TRUE);
	g_string_free(value->element, TRUE);
	g_free(value);
}

static void free_thread(void *pointer)
{
	struct delta_thread *thread = pointer;
	g_string_free(thread->name, TRUE);
	g_string_free(thread->start, TRUE);
	g_array_unref(thread->frames);
	g_free(thread);
}

static struct delta_values new_values(void)
{
	return (struct delta_values){g_ptr_array_new_with_free_func(free_value),
				     g_hash_table_new(g_str_hash, g_str_equal)};
}

void delta_init(struct delta *delta)
{
	delta->variables = new_values();
	delta->address = new_values();
	delta->threads = g_ptr_array_new_with_free_func(free_thread);
	delta->frames = ARRAY_NEW(uint32_t);
	delta->scratch = g_string_new(NULL);
}

void delta_clear(struct delta *delta)
{
	g_ptr_array_unref(delta->variables.all);
	g_hash_table_unref(delta->variables.by_name);
	g_ptr_array_unref(delta->address.all);
	g_hash_table_unref(delta->address.by_name);
	g_ptr_array_unref(delta->threads);
	g_array_unref(delta->frames);
	g_string_free(delta->scratch, TRUE);
}

bool delta_number(const struct delta *delta, const struct xml_element *element, const char *name,
		  bool required, uint64_t *value, GError **error)
{
	const struct xml_text *text = xml_attribute(element, name);
	if (text ? span_number(text->raw, 0, value) : !required)
		return true;
	g_autofree char *problem =
		g_strdup_printf("'%s' is %s", name, text ? "not a number" : "missing");
	return xml_fail(delta->xml, element, problem, error);
}

const char *delta_value(const struct delta_values *values, const char *name)
{
	const struct delta_value *value = g_hash_table_lookup(values->by_name, name);
	return value ? value->text->str : "";
}

static bool update_values(struct delta *delta, struct delta_values *values,
			  const struct xml_element *parent, GError **error)
{
	XML_CHILDREN(child, parent) {
		const char *name = span_string(child->name, delta->scratch);
		struct delta_value *value = g_hash_table_lookup(values->by_name, name);
		bool known = value != NULL;
		if (!known && values->all->len == VALUE_LIMIT)
			return xml_fail(delta->xml, child, "more names than the limit of 1024",
					error);
		if (!known) {
			value = g_new(struct delta_value, 1);
			*value = (struct delta_value){g_strdup(name), g_string_new(NULL),
						      g_string_new(NULL)};
			g_ptr_array_add(values->all, value);
			g_hash_table_insert(values->by_name, value->name, value);
		}
		const char *text = xml_decode(&child->text, delta->scratch);
		if (known && g_str_equal(text, value->text->str)) {
			delta->restated |= values == &delta->variables;
			continue;
		}
		value->updated = delta->samples;
		g_string_assign(value->text, text);
		struct xml_element simple = {child->name, child->text, .size = 1};
		xml_put_bare(g_string_truncate(value->element, 0), &simple);
		g_string_append_c(value->element, '\n');
	}
	return true;
}

bool delta_address(struct delta *delta, const struct xml_element *address, GError **error)
{
	return update_values(delta, &delta->address, address, error);
}

// The new stack is the old one's `head` innermost frames, those listed, and its `tail` outermost.
static bool update_frames(struct delta *delta, struct delta_thread *thread,
			  const struct xml_element *element, GError **error)
{
	uint64_t head = 0, tail = 0;
	if (!delta_number(delta, element, "head", false, &head, error) ||
	    !delta_number(delta, element, "tail", false, &tail, error))
		return false;
	GArray *old = thread->frames, *new = g_array_set_size(delta->frames, 0);
	if (head > old->len || tail > old->len - head)
		return xml_fail(delta->xml, element,
				"'head' and 'tail' take more frames than the thread had", error);
	delta->left_out |= head || tail;
	g_array_append_vals(new, old->data, head);
	XML_CHILDREN(frame, element) {
		uint32_t number;
		if (!span_is(frame->name, "frame"))
			return xml_fail(delta->xml, frame, "a thread holds only frames", error);
		if (!delta->frame(delta->user, frame, &number, error))
			return false;
		g_array_append_val(new, number);
	}
	if (tail)
		g_array_append_vals(new, ARRAY_AT(uint32_t, old, old->len - tail), tail);
	thread->frames = new;
	delta->frames = old;
	return new->len <= FRAME_LIMIT ||
	       xml_fail(delta->xml, element, "more frames than the limit of 4096", error);
}

static struct delta_thread *find_thread(struct delta *delta, uint64_t id)
{
	for (uint32_t i = 0; i < delta->threads->len; i++) {
		struct delta_thread *thread = delta->threads->pdata[i];
		if (thread->id == id)
			return thread;
	}
	struct delta_thread *thread = g_new(struct delta_thread, 1);
	*thread = (struct delta_thread){id, g_string_new(NULL), g_string_new(NULL),
					ARRAY_NEW(uint32_t)};
	g_ptr_array_add(delta->threads, thread);
	return thread;
}

static bool update_thread(struct delta *delta, const struct xml_element *element, GError **error)
{
	uint64_t id = 0, running = 0;
	if (!span_is(element->name, "thread"))
		return xml_fail(delta->xml, element, "a backtrace holds only threads", error);
	if (!delta_number(delta, element, "id", true, &id, error) ||
	    !delta_number(delta, element, "running", false, &running, error))
		return false;
	struct delta_thread *thread = find_thread(delta, id);
	if (delta->threads->len > THREAD_LIMIT)
		return xml_fail(delta->xml, element, "more threads than the limit of 1024", error);
	if (!update_frames(delta, thread, element, error))
		return false;
	if (!xml_attribute(element, "running") && !thread->frames->len) {
		delta->left_out = true;
		g_ptr_array_remove(delta->threads, thread);
		return true;
	}
	thread->running = running;
	thread->updated = delta->samples;
	xml_decode(xml_attribute(element, "name"), thread->name);
	g_string_assign(thread->start, "<thread");
	for (uint32_t i = 0; i < element->attribute_count; i++) {
		const struct xml_attribute *attribute = &element->attributes[i];
		if (!span_is(attribute->name, "head") && !span_is(attribute->name, "tail"))
			xml_put_attribute(thread->start, attribute);
	}
	g_string_append_c(thread->start, '>');
	return true;
}

// In an expanded log a thread that is not mentioned is gone, not unchanged. Nothing marks such a
// log, but it never leaves anything out, and it says again what GIMP would not.
static bool is_expanded(const struct delta *delta)
{
	return !delta->left_out && (delta->restated || !xml_is_declared(delta->xml));
}

bool delta_sample(struct delta *delta, const struct xml_element *sample, GError **error)
{
	delta->samples++;
	uint32_t listed = 0;
	XML_CHILDREN(child, sample) {
		if (span_is(child->name, "vars")) {
			listed += child->size - 1;
			if (!update_values(delta, &delta->variables, child, error))
				return false;
		} else if (span_is(child->name, "backtrace")) {
			// GIMP could not take the stacks, and will write the next ones in full.
			if (child->self_closing)
				g_ptr_array_set_size(delta->threads, 0);
			XML_CHILDREN(thread, child)
				if (!update_thread(delta, thread, error))
					return false;
		}
	}
	delta->left_out |= listed < delta->variables.all->len || !xml_child(sample, "vars") ||
			   !xml_child(sample, "backtrace");
	for (uint32_t i = delta->threads->len; is_expanded(delta) && i--;) {
		const struct delta_thread *thread = delta->threads->pdata[i];
		if (thread->updated != delta->samples)
			g_ptr_array_remove_index(delta->threads, i);
	}
	return true;
}
