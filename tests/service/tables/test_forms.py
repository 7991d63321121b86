"""A table gives the same rows on upload, and the same matrix for prediction, however it was saved."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from alphatree_service.tables.read.delimited import SMALL_FILE
from tests.service.tables.forms import FORMS, HEADER, TEXT_FORMS, as_csv, as_objects, make_rows, save, with_index
from tests.service.tables.support import bind, binder, refusal, rows, store, train, workbook

# Large text files take another path than small ones.
CASES = [(form, 40) for form in FORMS] + [(form, SMALL_FILE // 40) for form in TEXT_FORMS]
ROWS = make_rows(40)


@pytest.mark.parametrize(("form", "n_rows"), CASES)
def test_each_form_reads_alike(form, n_rows):
    table = make_rows(n_rows)
    content, clean = save(form, table), as_csv(table)
    assert rows(content) == as_objects(table)
    assert_array_equal(bind(binder(clean, "sold"), content).values, train(clean, "sold").values)


@pytest.mark.parametrize("n_rows", [40, 2000])
@pytest.mark.parametrize("empty", ["\n", ",,,,,,\n", " \n"])
def test_an_empty_row_is_skipped_on_upload_and_answered_on_prediction(empty, n_rows):
    table = make_rows(n_rows)
    content = as_csv(table[:3]) + empty + as_csv(table[3:], header=None)
    assert rows(content) == as_objects(table)
    expected = np.insert(train(content, "sold").values, 3, np.nan, axis=0)
    assert_array_equal(bind(binder(content, "sold"), content).values, expected)


@pytest.mark.parametrize("name", [",", '"",', "Unnamed: 0,", ""], ids=["pandas", "R", "pandas twice", "write.table"])
def test_an_index_column_is_kept_but_is_no_feature(name):
    content = with_index(ROWS, name)
    assert [list(row.values())[1:] for row in rows(content)] == [list(row.values()) for row in as_objects(ROWS)]
    assert [feature.name for feature in train(content, "sold").features] == HEADER[:-1]
    assert_array_equal(bind(binder(as_csv(ROWS), "sold"), content).values, train(content, "sold").values)


@pytest.mark.parametrize("content", [as_csv(ROWS, header=None), workbook(Sheet=ROWS)], ids=["csv", "xlsx"])
def test_a_file_with_no_header_loses_no_row(content):
    assert [list(row.values()) for row in rows(content)] == [list(row.values()) for row in as_objects(ROWS)]
    assert_array_equal(bind(binder(content, "column_7"), content).values, train(as_csv(ROWS), "sold").values)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["column_1", "column_2", "column_3"], 2),
        ("?,3.5,a\n4.9,3.0,b\n", ["column_1", "column_2", "column_3"], 2),
        ("low,big\nhigh,big\n" * 4, ["column_1", "column_2"], 8),
        ("country,2019,2020\nChile,1.5,2.5\nPeru,3.5,4\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,1.5,2.5\n", ["0", "1", "2"], 1),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column_2", "c"], 2),
        ("Exported,today\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("Sales, 2024\nx,y,z\n1,2,3\n", ["x", "y", "z"], 1),
        ("# by me, today\n# more\nx,y\n1,a\n2,b\n", ["x", "y"], 2),
        ("From:,shop\nBy:,me\n\nx,y\n1,a\n2,b\n", ["x", "y"], 2),
        ("x,y\n1,a\n2,b\n\nu,v\n3,c\n", ["x", "y"], 4),
        ('"x" "y"\n"1" 1.5 "a b"\n"2" 2.5 "b"\n', ["column_1", "x", "y"], 2),
        ("x,y\n\n1,a\n2,b\n", ["x", "y"], 2),
        ("price\n1,5\n2,25\n", ["price"], 2),
        ("x,y\n1,a", ["x", "y"], 1),
        ("tags,y\na;b;c,1\nd;e;f,2\n", ["tags", "y"], 2),
        ("firm,sales\nShell,3\nEni,4\nBP,5\nTotal,6\n", ["firm", "sales"], 4),
        ("firm,sales\nShell,3\nEni,4\nBP,5\nTotal,12\n", ["firm", "sales"], 3),
        ("x,y\n1,a\n2,b\n(2 rows)\n", ["x", "y"], 2),
        ("male,smoker,risk\n" + "male,smoker,high\nfemale,no,low\n" * 3, ["male", "smoker", "risk"], 6),
        ("name,2020-01,2020-02\nx,1,2\nz,3,4\n", ["name", "2020-01", "2020-02"], 2),
        ("n,x,y\nA,1,2\nB,2,3\nC,3,4\nTotal,6,9\nAverage,2,3\n", ["n", "x", "y"], 3),
        ("n,x\nmin,1\nmedian,2\nmean,3\nmax,4\n", ["n", "x"], 4),
        ("c,y\np,a\nq,b\nc,y\np,a\n", ["c", "y"], 3),
        ("x,y\n1,a\n2,b\nx,y\n3,a\n", ["x", "y"], 3),
        ("x z y\n1 2 a\n3 4 b\n", ["x", "z", "y"], 2),
        ("年龄，类别\n青年，否\n老年，是\n", ["年龄", "类别"], 2),
        ("| x | y |\n|---|:-:|\n| 1 | a |\n| 2 | b |\n", ["x", "y"], 2),
    ],
)
def test_the_table_is_found(content, names, n_rows):
    info = store(content).info
    assert ([column.name for column in info.columns], info.n_rows) == (names, n_rows)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("g,x\nA,1\nA,2\nTotal,3\nB,1\nB,2\nTotal,3\nGrand Total,6\n", "subtotals"),
        ("0,1\n5.5,1\n6.5,0\n7.5,1\n", "header_row"),
        ("400.5,401.0,y\n" + "0.1,0.2,a\n0.3,0.4,b\n" * 2, "header_row"),
        ("penguins.csv", "@"),
    ],
)
def test_what_would_be_misread_is_refused(content, named):
    assert named in refusal(rows, content)


def test_quotes_as_r_escapes_them():
    assert rows('"x","y"\n1,"a \\"b\\""\n') == [{"x": 1, "y": 'a "b"'}]
    assert rows('"y","x"\n"C:\\",1\n') == [{"y": "C:\\", "x": 1}]


def test_long_whole_numbers_in_json_stay_exact():
    assert rows('[{"c": 1}, {"c": 123456789012345678901234567890}]')[1] == {"c": "123456789012345678901234567890"}


def test_a_doubtful_header_asks():
    content = "label,7\n" + "a,1\nb,2\n" * 10
    assert "header_row" in refusal(rows, content)
    assert rows(content, header_row=1)[0] == {"label": "a", "7": 1}
    assert len(rows(content, header_row=0)) == 21


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "年龄,类别\n青年,否\n中年,是\n"),
        ("gb18030", "城市,评价\n北京,很好😀\n上海,非常满意\n"),
        ("gbk", "性别,y\n男,1\n女,0\n"),
        ("gbk", "年龄,类别,价格\n1,2,3\n"),
        ("cp932", "名前,年齢\nたなか,3\nスズキ,4\n"),
        ("cp1251", "город,цена\nМосква,1\nКазань,2\n"),
        ("cp1250", "město,cena\nPlzeň,1\nČeské Budějovice,3\n"),
        ("cp1253", "πόλη,τιμή\nΑθήνα,1\nΘεσσαλονίκη,2\n"),
        ("cp1254", "şehir,yaş\nEskişehir,1\nDiyarbakır,2\nAğrı,3\n"),
        ("cp1252", "name,y\nJosé,1\nGarcía,2\nRenée,3\n"),
        ("cp1252", "Año;Región\n1;2\n3;4\n"),
        ("cp1252", "Größe;Käufer\n1;2\n3;4\n"),
        ("cp1252", "cause,y\nl’état,1\nl’âge,2\n"),
        ("cp1255", "עיר,מחיר\nירושלים,1\nתל אביב,2\nבאר שבע,3\n"),
        ("cp1256", "المدينة,السعر\nالقاهرة,1\nالرياض,2\n"),
        ("cp874", "จังหวัด,ราคา\nเชียงใหม่,1\nกรุงเทพมหานคร,2\n"),
        ("cp1252", "price,y\n£12,1\n£13,2\n"),
        ("cp1252", "name,y\n" + "plain,1\n" * 30_000 + "crème brûlée,2\n"),
    ],
    ids=lambda value: value[:8],
)
def test_legacy_encodings(encoding, text):
    assert rows(text.encode(encoding)) == rows(text)
    target = list(rows(text)[0])[1]
    assert_array_equal(bind(binder(text, target), text.encode(encoding)).values, train(text, target).values)


@pytest.mark.parametrize("n_rows", [3, 20_000])
class TestFaults:
    def test_quoted_line_breaks_and_stray_quotes(self, n_rows):
        for cell, text in ('"a,\r\nb"', "a,\nb"), ('5" pipe', '5" pipe'):
            content = "x,y\r\n" + f"{cell},1\r\n" * n_rows
            assert rows(content) == [{"x": text, "y": 1}] * n_rows

    @pytest.mark.parametrize("line", ["2,b,3", "2", '2,"open', '2,"open\n3,"b"'])
    def test_a_broken_line_is_named(self, n_rows, line):
        assert f"Line {n_rows + 2} " in refusal(rows, "x,y\n" + "1,a\n" * n_rows + line + "\n4,c\n")

    def test_lines_are_counted_past_titles_gaps_and_line_breaks(self, n_rows):
        content = 'Title\n\nx,y\n1,"a\nb"\n\n' + "1,a\n" * n_rows + "oops,b\n"
        assert f"line {n_rows + 7} has 'oops'" in refusal(rows, content, types=["x:number"])


@pytest.mark.parametrize(
    "word", ["Muñoz", "São", "ø", "naïve", "£", "à la", "Åre", "Straße", "Zürich", "m³", "±", "µg", "25°", "it’s"]
)
@pytest.mark.parametrize("filler", ["plain,1.5\n", "1,1.5\n"])
def test_one_late_accent_is_western(word, filler):
    table = store(("x,y\n" + filler * 3000 + f"{word},2\n").encode("cp1252"))
    assert table.rows(3000, 1)[0]["x"] == word


@pytest.mark.parametrize("word", ["Zürich", "Côte d'Ivoire", "la République française", "Москва", "北京市,上海市"])
@pytest.mark.parametrize("stray", ["Zürich", "José Muñoz"])
def test_damaged_utf8_is_not_read_as_something_else(word, stray):
    content = ("x,y\n" + f'"{word}",1\n' * 10).encode() + f"{stray},2\n".encode("cp1252")
    assert "Line 12 is not valid utf-8. Set encoding" in refusal(rows, content)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "id,sold\n" + "1,是\n2,否\n" * 20),
        ("gbk", "town,y\n" + "plain,1\n" * 30_000 + "北京,2\n上海,2\n"),
        ("cp932", "名前,年齢\n" + "1.5,3\n" * 3000),
        ("cp1251", "возраст,доход\n" + "1.5,3\n" * 3000),
        ("cp1250", "town,y\n" + "plain,1\n" * 3000 + "Łódź,2\n"),
        ("cp1250", "name,y\n" + "plain,1\n" * 3000 + "Imię,1\nPłeć,2\n"),
        ("cp1250", "věk,město,jméno\n" + "12,3,4\n" * 300),
        ("gbk", "name,y\n王俊,1\n王佳,2\n"),
        ("cp1251", "sex,y\nм,1\nж,2\n"),
        ("cp1252", "name,y\nJosé,1\nMuñoz,2\n"),
        ("cp1252", "town,y\nTromsø,1\nÅlesund,2\n"),
        ("cp1252", "état,y\nà louer,1\nvendu,2\n"),
        *(
            ("cp1252", f"{header}\r\n" + "12;1,5\r\n" * 300)
            for header in ("Âge;Durée", "Größe;Käufer", "Año;Región", "Preço;Situação", "Temp °C;Área m²")
        ),
        ("cp1252", "x,y\n" + "1,1.5\n" * 3000 + "Ångström,2\n"),
        ("cp1252", "share,y\n½,1\n¼,2\n"),
    ],
    ids=lambda value: value[:8],
)
def test_an_encoding_in_doubt_is_asked_for(encoding, text):
    assert "Set encoding" in refusal(rows, text.encode(encoding))
    assert rows(text.encode(encoding), encoding=encoding) == rows(text)


def test_the_note_on_an_encoding_quotes_a_whole_word():
    assert "gives 'Zürich'" in store("town,y\nZürich,1\nBern,2\n".encode("cp1252")).info.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_joined_files_each_have_a_byte_order_mark(encoding):
    content = as_csv(ROWS[:20]).encode(encoding) + as_csv(ROWS[20:]).encode(encoding)
    assert rows(content) == as_objects(ROWS)
    assert_array_equal(bind(binder(as_csv(ROWS), "sold"), content).values, train(as_csv(ROWS), "sold").values)


@pytest.mark.parametrize("n_rows", [1, 20_000])
@pytest.mark.parametrize(
    ("head", "row", "foot"),
    [
        ("age,y\n---,-\n", "31,a\n", "\n(2 rows affected)\n"),
        (" age | y \n-----+---\n", "  31 | a\n", "(2 rows)\n"),
        ("| age | y |\n|---|---|\n", "| 31 | a |\n", ""),
    ],
    ids=["sqlcmd", "psql", "markdown"],
)
def test_a_rule_under_the_header_is_no_row(head, row, foot, n_rows):
    content = head + row * (n_rows + 1) + foot
    assert rows(content) == [{"age": 31, "y": "a"}] * (n_rows + 1)
    assert bind(binder("age,y\n1,a\n2,b\n"), content).values.tolist() == [[31]] * (n_rows + 1)


def test_short_dashes_under_the_header_are_missing_values():
    assert rows("age,y\n-,--\n31,2\n") == [{"age": None, "y": None}, {"age": 31, "y": 2}]


@pytest.mark.parametrize("word", ["plain", "é"])
def test_control_characters_do_not_keep_utf8_from_being_read(word):
    assert rows(f"x\1y\n{word}\1a\n", delimiter="\1") == [{"x": word, "y": "a"}]


def test_one_line_that_ends_in_an_accent_and_half_of_a_surrogate_pair():
    assert len(bind(binder("x,y\n1,a\n2,b\n"), "x,café").values) == 0
    assert "not valid utf-7" in refusal(rows, "x,y\n+2AA-,1\n", encoding="utf-7")


def test_overrides():
    content = "a b\nx y\n1 é\n-999  n/a\n".encode("mac_roman")
    found = rows(content, encoding="mac_roman", delimiter="space", header_row=2, missing=["-999,n/a"], types=["x:text"])
    assert found == [{"x": "1", "y": "é"}, {"x": None, "y": None}]
    assert "Did you mean 'size'" in refusal(rows, "size,y\n1,a\n", types=["sise:text"])


def test_sheets():
    content = workbook(First=[["x", "y"], [1e-12, 1e20], ["NA", 0.1 + 0.7]], Second=[["z"], ["007"]])
    assert rows(content) == [{"x": 1e-12, "y": 1e20}, {"x": None, "y": pytest.approx(0.8, 1e-15)}]
    assert "Second" in store(content).info.notes[0]
    assert rows(content, sheet="second") == rows(content, sheet="2") == [{"z": "007"}]
    assert "Did you mean 'Second'" in refusal(rows, content, sheet="Secnd")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"x,y\n", "empty"),
        (b'{"rows": []}', "empty"),
        (b"x,y\n1,5,a\n2,5,b\n", "Line 2"),
        (b"id,1,2,3\nu,4,5,6\nv,7,8,9\n", "header_row"),
        (b'{"rows": [{"x": [1]}]}', "'x'"),
        (b'{"rows": [1]}', "Row 1"),
        (b'{"rows": [{"x": 1}], "nmae": "a"}', "'nmae'"),
        (b'{"columns": {"x": [1], "y": [1, 2]}}', "'y'"),
        (b'{"x": 1}\n{"x": 2\n', "line 2"),
        (b'{"rows": [{"x": 1}', "line 1"),
        (b'// rows\n{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "JSON"),
    ],
)
def test_a_refusal_names_its_cause(content, named):
    assert named in refusal(rows, content)


@pytest.mark.parametrize("form", ["gzip", "xlsx", "parquet", "arrow stream", "arrow file"])
def test_a_file_cut_short_is_refused(form):
    content = save(form, ROWS)
    assert "damaged" in refusal(rows, content[:-40], status=415 if form == "xlsx" else 422)


@pytest.mark.parametrize("content", [b"%PDF-1.7\n", b"<html><table>", np.random.default_rng(0).bytes(3000)], ids=len)
def test_other_files_are_no_tables(content):
    assert "not a table" in refusal(rows, content, status=415)
