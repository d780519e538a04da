from tests.support.documents import parse_markup
from trailhound.web.html.visible_text import get_element_text


def test_text_includes_all_visible_text():
    page = parse_markup(
        """<title>T</title><body style="display:none"><nav>Home</nav><p>One  <b>t</b>wo<br>three
        <script>s</script><span hidden>h</span>
        <span style="color:red; DISPLAY: none">h</span>four</p><dialog>h</dialog>
        <div hidden id="S:1">Streamed</div><footer>Footer</footer>"""
    )
    assert page.text == "Home\nOne two\nthree four\nStreamed\nFooter"


def test_element_text_is_visible_text_on_one_line():
    tree = parse_markup(
        "<div>a<p>b<i>c</i></p>$9<sup>99</sup><br>d<style>x</style><button>e</button></div>tail"
    ).tree
    assert get_element_text(tree.find(".//div")) == "a bc $9^99 d e"
