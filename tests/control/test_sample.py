from hman_control.control.sample import CHANNELS, TRACING_COLUMNS


def test_every_numeric_column_of_a_trial_is_described():
    assert CHANNELS.keys() == TRACING_COLUMNS.keys() - {"state"}
