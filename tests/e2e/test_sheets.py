"""The spreadsheet round trip, and results files as people save them."""

import csv
import gzip
import io

import pytest

import leadline
from leadline import Reading

PARAMETERS = {"temp": (20.0, 90.0), "ligand": ["XPhos", "None", "Éther"], "cat": (0.0, 1.0)}


@pytest.fixture
def create(lab, name):
    def campaign(suffix="", **more):
        defined = {"maximize": "yield", "units": {"temp": "°C", "yield": "%"}, "effort": "fast"}
        return lab.campaign(name + suffix, parameters=PARAMETERS, **defined | more)

    return campaign


@pytest.fixture
def campaign(create):
    return create()


class Spreadsheet:
    def __init__(self, path):
        self.path = path

    def export(self, campaign, **options):
        campaign.export(self.path, overwrite=True, **options)
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def add(self, campaign, rows):
        """Returns how many rows were added, told, amended, unchanged and blank."""
        if not isinstance(rows, str | bytes):
            text = io.StringIO()
            writer = csv.DictWriter(text, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
            rows = text.getvalue()
        self.path.write_bytes(rows if isinstance(rows, bytes) else rows.encode())
        done = campaign.add(self.path)
        return done.added, done.told, done.amended, done.unchanged, done.blank


@pytest.fixture
def sheet(tmp_path):
    return Spreadsheet(tmp_path / "plate.csv")


def test_a_plate_is_filled_in_over_several_imports(campaign, sheet):
    campaign.suggest_batch(5)
    rows = sheet.export(campaign, state="pending")
    headers = [
        "trial_id",
        "campaign",
        "temp (°C)",
        "ligand",
        "cat",
        "yield (%)",
        "outcome",
        "notes",
    ]
    assert list(rows[0]) == headers
    for i, row in enumerate(rows):
        row["barcode"] = f"00{i}"
    rows[0] |= {"yield (%)": "71.2", "notes": "cloudy, then clear"}
    rows[1]["yield (%)"] = "0"
    assert sheet.add(campaign, rows) == (0, 2, 0, 0, 3)
    assert sheet.add(campaign, rows) == (0, 0, 0, 2, 3)

    rows[0]["yield (%)"] = "17.2"
    rows[1]["yield (%)"] = ""
    rows[2]["outcome"] = "Infeasible"
    rows.append({"temp (°C)": "30", "ligand": "xphos", "cat": "0.5", "yield (%)": "9"})
    assert sheet.add(campaign, rows) == (1, 1, 1, 1, 2)
    assert sheet.add(campaign, rows) == (0, 0, 0, 4, 2)

    campaign.tell(4, 40)
    trials = campaign.trials()
    assert [t.results.get("yield") for t in trials] == [17.2, 0, None, 40, None, 9]
    assert [t.state for t in trials[2:5]] == ["infeasible", "measured", "pending"]
    assert trials[0].labels == {"barcode": "000", "notes": "cloudy, then clear"}
    assert trials[3].labels == {"barcode": "003"}
    assert [len(t.history) for t in trials] == [1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("decimal_mark", [".", ","])
def test_importing_an_export_changes_nothing(campaign, sheet, decimal_mark):
    a, b, c, d, e, f, _ = campaign.suggest_batch(7)
    labels = {"notes": '=1+1\n"two"; lines ', "outcome": "odd", "Temp": "warm", "operator": "12"}
    campaign.tell(a, {"yield": [Reading(1 / 3, 0.1), 2.0], "run": 4}, labels=labels)
    campaign.tell(b, -1.234, actual={"cat": 0.312})
    campaign.infeasible(c)
    campaign.fault(d)
    campaign.abandon(e)
    campaign.tell(f, 5)
    campaign.retract(f)
    campaign.update(parameters={"ligand": ["New"], "rpm": (0, 900)}, past_values={"rpm": 300})
    before = campaign.status().revision
    campaign.export(sheet.path, decimal_mark=decimal_mark)
    assert "'=1+1" in sheet.path.read_text()
    assert campaign.add(sheet.path).unchanged == 6
    assert campaign.status().revision == before


def test_a_users_own_notes_column_is_the_only_one(campaign, sheet):
    campaign.tell(campaign.suggest(), 5, labels={"Notes": "cloudy"})
    campaign.export(sheet.path)
    assert sheet.path.read_text().splitlines()[0].endswith(",outcome,Notes")


def test_rounding_by_a_spreadsheet_is_no_change_but_another_setting_is(campaign, sheet):
    campaign.suggest_batch(4)
    campaign.tell(4, 12.3456789012, labels={"barcode": "123456789012345", "well": "007"})
    rows = sheet.export(campaign)
    for row in rows:
        row |= {key: f"{float(row[key]):.2f}" for key in ("temp (°C)", "cat")} | {"yield (%)": "5"}
    rows[3] |= {"yield (%)": "12.34568", "barcode": "1.23457E+14", "well": "7"}
    planned = rows[1]["temp (°C)"]
    rows[1]["temp (°C)"] = "95"
    assert sheet.add(campaign, rows) == (0, 3, 0, 1, 0)
    assert [t.actual.items() - t.parameters.items() for t in campaign.trials()] == [
        set(),
        {("temp", 95)},
        set(),
        set(),
    ]
    rows[1] |= {"temp (°C)": planned, "outcome": "measured"}
    assert sheet.add(campaign, rows) == (0, 0, 1, 3, 0)
    assert campaign.trials()[1].actual == campaign.trials()[1].parameters


def test_replicates_and_error_bars_fill_in_without_doubling(campaign, sheet):
    campaign.suggest_batch(2)

    def readings(cells):
        sheet.add(campaign, f"trial_id,yield,yield sd,Yield rep 2,yield #3 (%)\n1,{cells}\n")
        return sorted((r.value, r.error) for r in campaign.trials()[0].readings["yield"])

    assert readings(",,7,") == [(7, 0)]
    assert readings("7,0.5,7,") == [(7, 0), (7, 0.5)]
    assert readings("7,,8,9") == [(7, 0.5), (8, 0), (9, 0)]
    assert readings(",,,10") == [(7, 0.5), (8, 0), (10, 0)]
    for _ in range(2):
        sheet.add(campaign, "trial_id,yield\n2,3\n2,4\n")
    assert [r.value for r in campaign.trials()[1].readings["yield"]] == [3, 4]


def test_an_old_sheet_does_not_undo_a_correction(campaign, sheet):
    campaign.suggest_batch(3)
    old = "trial_id,yield,notes\n1,950,\n2,3,\n"
    sheet.add(campaign, old)
    campaign.amend(1, 9.5)
    campaign.retract(2)
    campaign.abandon(3)
    assert sheet.add(campaign, old) == (0, 0, 0, 2, 0)
    assert sheet.add(campaign, "trial_id,yield,outcome\n3,6,abandoned\n") == (0, 1, 0, 0, 0)
    assert [t.results for t in campaign.trials()] == [{"yield": 9.5}, {}, {"yield": 6}]


def test_a_notebook_without_ids_can_grow_and_be_added_again(create, sheet):
    campaign = create(limits=["impurity <= 1"])
    header = "temp,ligand,cat,yield,impurity,barcode,notes\n"
    first = "30.123456789012,None,0.5,0,,A1,\n40,XPhos,0.5,,,A2,\n"
    assert sheet.add(campaign, header + first) == (1, 0, 0, 0, 1)
    later = "30.12345679,None,0.5,0,0.2,A1,oily\n40,XPhos,0.5,8,,A2,\n"
    assert sheet.add(campaign, header + later) == (1, 0, 1, 0, 0)
    assert sheet.add(campaign, header + first) == (0, 0, 0, 1, 1)
    assert sheet.add(campaign, header + "40,XPhos,0.5,8,,B7,\n") == (1, 0, 0, 0, 0)
    trial = campaign.suggest()
    assert campaign.add([trial.parameters | {"yield": 2}]).added == 1
    assert campaign.tell(trial, 3).state == "measured"
    assert campaign.trials()[0].results == {"yield": 0, "impurity": 0.2}


def test_another_campaigns_sheet_is_refused(create, sheet):
    ours, theirs = create(), create("-other", seed=5)
    ours.suggest_batch(8)
    theirs.suggest_batch(8)
    rows = [row | {"yield (%)": "1"} for row in sheet.export(theirs)]
    with pytest.raises(leadline.InvalidArgument, match=r"line 2.*is not this campaign"):
        sheet.add(ours, rows)
    far = [{"trial_id": i + 1, "temp": 500, "cat": 9, "yield": 1} for i in range(8)]
    with pytest.raises(leadline.InvalidArgument, match="from another campaign"):
        sheet.add(ours, far)
    assert sheet.add(ours, [row | {"trial_id": ""} for row in rows[1:]]) == (7, 0, 0, 0, 0)


CLEAN = "temp,ligand,cat,yield\n25.5,XPhos,0.125,71.2\n80,None,0.5,3\n60,Éther,1,\n61,Éther,1,0\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title and empty rows": "Suzuki screen,,,\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "gap word": CLEAN.replace("1,\n", "1,N/A\n"),
    "percentages": CLEAN.replace("71.2", "71.2%").replace(",3\n", ",3%\n").replace(",0\n", ",0%\n"),
    "dates": CLEAN.replace("\n", ",01/02/2024\n").replace("yield,01/02/2024", "yield,date"),
    "gzip": gzip.compress(CLEAN.encode()),
    "units": CLEAN.replace("temp", "Temp [°C]").replace("yield", "Yield (%)"),
    "case and spaces": CLEAN.replace("ligand", " LIGAND ").replace("XPhos", " xphos"),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved_a_file_gives_the_same_campaign(campaign, sheet, way):
    assert sheet.add(campaign, SAVED[way]) == (3, 0, 0, 0, 1)
    assert [(*t.parameters.values(), t.results) for t in campaign.trials()] == [
        (25.5, "XPhos", 0.125, {"yield": 71.2}),
        (80, "None", 0.5, {"yield": 3}),
        (61, "Éther", 1, {"yield": 0}),
    ]
    assert sheet.add(campaign, CLEAN) == (0, 0, 0, 3, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",3\n", ",<LOD\n", 'line 3, column "yield": "<LOD"'),
        ("None", "Nome", 'line 3: "ligand" has no level "Nome"'),
        ("80,", ",", 'line 3: "temp" has no value'),
        (CLEAN, "", "empty"),
        ("yield", "yeild", 'no column "yield"; did you mean "yeild"'),
        ("temp", "tempr", 'no column "temp"; did you mean "tempr"'),
        ("temp", "temp (K)", 'is in "K"'),
        ("cat,", "Yield,", "mean the same"),
        ("cat,", "trial_id,", 'line 2, column "trial_id"'),
    ],
)
def test_a_faulty_file_names_the_cause_and_adds_nothing(campaign, sheet, old, new, message):
    with pytest.raises(leadline.InvalidArgument, match=message):
        sheet.add(campaign, CLEAN.replace(old, new))
    assert campaign.trials() == []


def test_candidates_and_points_come_from_sheets(lab, name, sheet):
    sheet.path.write_text("Temp (°C);solvent;yield\n20,5;None;\n40;THF;\n60;THF;\n")
    campaign = lab.campaign(name, maximize="yield", candidates=sheet.path)
    assert lab.campaign(name, maximize="yield", candidates=sheet.path).resumed
    batch = campaign.suggest_batch(4)
    assert sorted(tuple(t.parameters.values()) for t in batch) == [
        (20.5, "None"),
        (40, "THF"),
        (60, "THF"),
    ]
    for trial in batch:
        campaign.tell(trial, trial.parameters["Temp (°C)"])
    assert len(campaign.predict(sheet.path).mean["yield"]) == 3
    sheet.path.write_text("a,b\n1,2\n3,\n")
    with pytest.raises(leadline.InvalidArgument, match='line 3, column "b"'):
        lab.campaign(name + "-gap", maximize="yield", candidates=sheet.path)


def test_a_stray_word_gets_advice_that_a_sheet_can_follow(campaign, sheet):
    with pytest.raises(leadline.InvalidArgument, match=r"line 3.*or leave the cell blank"):
        sheet.add(campaign, "temp,ligand,cat,yield\n30,XPhos,0.1,4\n40,XPhos,0.1,<LOD\n")


def test_a_frame_that_shows_replicates_as_their_mean_changes_none(campaign):
    first, second = campaign.suggest_batch(2)
    campaign.tell(first, {"yield": [64, 66.5]})
    campaign.fault(second)
    before = campaign.trials()
    assert campaign.add(before.to_frame()).unchanged == 2
    assert campaign.trials() == before


def test_levels_that_a_spreadsheet_saved_as_numbers_are_recognised(lab, name, sheet):
    campaign = lab.campaign(name, maximize="y", parameters={"lot": ["007", "1.0", "02", "002"]})
    sheet.add(campaign, "lot,y\n7,1\n1,2\n")
    assert [trial.parameters["lot"] for trial in campaign.trials()] == ["007", "1.0"]
    with pytest.raises(leadline.InvalidArgument, match='no level "2"'):
        sheet.add(campaign, "lot,y\n2,1\n")


def test_a_changed_row_without_an_id_is_pointed_out(campaign, sheet):
    old = "temp,ligand,cat,yield\n30,XPhos,0.1,4\n40,XPhos,0.1,950\n"
    sheet.add(campaign, old)
    sheet.path.write_text(old.replace("950", "95"))
    assert "line 3 has the settings of trial 2" in campaign.add(sheet.path).notes[-1]
    campaign.retract(2)
    sheet.path.write_text(old.replace("950", "95") + "40,XPhos,0.1,93\n")
    assert "retract" not in " ".join(campaign.add(sheet.path).notes)


def test_a_reading_beside_a_fault_is_pointed_out(campaign):
    campaign.fault(campaign.suggest())
    [note] = campaign.add({"trial_id": 1, "yield": 40, "outcome": "fault"}).notes
    assert "kept but not modelled" in note
    campaign.add({"trial_id": 1, "yield": 40, "outcome": "measured"})
    assert campaign.best().observed.results == {"yield": 40}


def test_a_change_in_a_whole_digit_is_never_taken_for_rounding(campaign):
    campaign.tell(campaign.suggest(), 100_004)
    assert campaign.add({"trial_id": 1, "yield": 100_000}).amended == 1
