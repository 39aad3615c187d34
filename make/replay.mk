# The replay tool times the recorder's stages by standing between them.

REPLAY_STAGES := order_sort prewalk_run prewalk_take payload_compress

$(BUILD)/tools/replay: ALL_LDFLAGS += $(REPLAY_STAGES:%=-Wl,--wrap=%)
