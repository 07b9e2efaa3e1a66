BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all clean

all:
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF >/dev/null
	@$(MAKE) --no-print-directory -s -C $(BUILD) -j$(JOBS)

clean:
	rm -rf $(BUILD)
