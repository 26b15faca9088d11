from biomm.io.delimited import find_header_row


def test_find_header_row_skips_title():
    assert find_header_row([["Cohort"], ["id", "status"], ["a", "case"]]) == 1


def test_find_header_row_prefers_expected_name():
    rows = [["Cohort", "2026"], ["Sample ID", "status"], ["a", "case"]]
    assert find_header_row(rows, ["sample_id"]) == 1


def test_find_header_row_with_unnamed_row_names():
    assert find_header_row([["", "a"], ["cg1", "0.5"]], has_row_names=True) == 0
