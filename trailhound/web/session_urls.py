"""Recognises the URLs and labels that start, end or change a session. All functions are pure."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

_SIGN_OUT = (
    r"(log|sign)(me)?(out|off)|endsession|(destroy|kill|close)session|sessionend"
    r"|abmelden|abmeldung|ausloggen|(se|me)?d[ée]connecter|d[ée]conn?e(x|ct)ion|fermer(la|ma)?session"
    r"|cerrar(la)?sesi[óo]n|desconectar(se)?|salir|sair|(terminar|encerrar)sess[ãa]o|esci|disconnetti(ti)?"
    r"|uitloggen|afmelden|loggaut|loggut|logud|kirjauduulos|wyloguj(si[ęe])?|odhl[áa]sit(se)?"
    r"|odhl[áa][šs]en[íi]|kijelentkez[ée]s|deconectare|[çc][ıi]k[ıi][şs](yap)?|oturumukapat|keluar|đăngxuất"
    r"|выйти|выход|вийти|вихід|αποσύνδεση|ログアウト|サインアウト|退出(登[录錄])?|登出|注销|로그아웃"
    r"|تسجيلالخروج|خروج|התנתק(ות)?|ออกจากระบบ|लॉगआउट"
)
_SIGN_IN = (
    r"(log|sign)(in|on)|sso|authenticate|authori[sz]e|anmelden|anmeldung|einloggen|connexion|seconnecter"
    r"|iniciar(sesi[óo]n|sess[ãa]o)|acceder|entrar|accedi|inloggen|aanmelden|loggain|logginn|logind"
    r"|kirjaudu|zaloguj(si[ęe])?|logowanie|p[řr]ihl[áa][šs]en[íi]|bejelentkez[ée]s|giri[şs](yap)?"
    r"|войти|вход|увійти|ログイン|サインイン|登[录錄入]|로그인|تسجيلالدخول"
)
_SIGN_OUT_NAME = re.compile(
    rf"(do|user|account|customer|member|auth|sso|saml|wp|app|ajax)?({_SIGN_OUT})(user|all|now|action|page)?"
)
_SIGN_OUT_LABEL = re.compile(rf"({_SIGN_OUT})(now|here|everywhere|(of|from)(\w{{0,20}}account|alldevices))?")
_SIGN_IN_NAME = re.compile(rf"(user|account|customer|member|service|wp)?({_SIGN_IN})(form|page|required)?")
_SIGN_IN_WORD = re.compile(rf"\b({_SIGN_IN}|(log|sign)[ -](in|on)|iniciar sesión|se connecter)\b")
_SIGN_IN_HOST = re.compile(r"(login|signin|sso|auth|idp|accounts?)\.")
_SIGN_IN_PARAMETERS = frozenset(["redirect_uri", "samlrequest", "wtrealm"])
_SESSION_END_PATH = re.compile(r"/(sessions?|auth|login)/(destroy|end|delete|exit|quit)/?$")
_ARTICLE_DIRECTORY = re.compile(
    r"docs?|documentation|help|hilfe|aide|ayuda|faqs?|support|kb|wiki|blog|news|articles?|posts?|guides?"
    r"|manual|reference|tutorials?|howto|tags?|topics?|questions|glossary|products?|features|solutions"
)
_ACTION_KEY = re.compile(r"a|act|action|do|cmd|op|mode|task|route|r|go|page|view|method|event|fuseaction")
_PREFERENCE = (
    r"currency|currencies|curr?|ccy|lang|language|lng|locale|culture|country|region|units|vat"
    r"|w[aä]e?hrung|sprache|devise|langue|moneda|moeda|idioma|valuta|lingua|taal"
)
_PREFERENCE_WORD = re.compile(_PREFERENCE)
_PREFERENCE_NAME = re.compile(
    rf"(?P<verb>set|switch|change|select|choose)?(id)?({_PREFERENCE})(code|id|(?P<noun>switch(er)?))?"
)
_SWITCH_PARAMETER = re.compile(
    r"to|set|code|value|c|l|next|back|from|referr?er|url|uenc|(return|redirect)\w*|submit\w*|\w*token"
)
_GATE_WORD = re.compile(
    r"(?<![a-z])(consent|(set|check)?cookies?(check|wall|test)?|gdpr|(age)?gate|age|session|handshake)(?![a-z])"
)
_FILE_EXTENSION = re.compile(r"\.(php|aspx?|ashx|jsp|do|action|cgi|cfm|pl|html?)$")
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~\u2190-\u2bff\ue000-\uf8ff«»‹›]+")


def is_sign_out_url(url: str) -> bool:
    """Return whether a path segment or a parameter of `url` is a sign-out action.

    `/help/logout` and `/how-to-log-out` are articles, and `?q=logout` is a search.
    """
    segments, parameters = _split_url(url)
    for key, value in parameters:
        action = re.split(r"[/.]", value)[-1] if _ACTION_KEY.fullmatch(key) else key
        if _SIGN_OUT_NAME.fullmatch(_compact_name(action)):
            return True
    return _has_action_segment(segments, _SIGN_OUT_NAME) or bool(_SESSION_END_PATH.search(urlsplit(url).path))


def is_sign_out_label(label: str) -> bool:
    """Return whether the whole of `label` is a command to sign out, such as "Log out (alice)"."""
    return _SIGN_OUT_LABEL.fullmatch(_compact_name(re.sub(r"(?<=\w)\s*[(\[].*", "", label[:80]))) is not None


def is_sign_in_url(url: str) -> bool:
    """Return whether the host, a path segment or a protocol parameter of `url` indicates a sign-in page."""
    segments, parameters = _split_url(url)
    return (
        _has_action_segment(segments, _SIGN_IN_NAME)
        or any(key in _SIGN_IN_PARAMETERS for key, _ in parameters)
        or _SIGN_IN_HOST.match(urlsplit(url).netloc) is not None
    )


def has_sign_in_word(text: str) -> bool:
    return _SIGN_IN_WORD.search(text.lower()) is not None


def is_gate_url(url: str) -> bool:
    """Return whether the path of `url` names a consent, age or session check."""
    return _GATE_WORD.search(urlsplit(url).path.lower()) is not None


def is_switch_endpoint(url: str) -> bool:
    """Return whether the path of `url` sets a preference, as `/currency?to=EUR` and `/set-lang/de` do."""
    segments, parameters = _split_url(url)
    for index, segment in enumerate(segments):
        if match := _PREFERENCE_NAME.fullmatch(segment):
            rest = segments[index + 1 :]
            if match["verb"] or match["noun"] or not {"set", "switch", "change"}.isdisjoint(rest):
                return True
            if not rest and parameters and all(_is_switch_parameter(key) for key, _ in parameters):
                return True
    return False


def is_preference_url(url: str) -> bool:
    """Return whether `url` may set a preference: by its path, or by a query such as `?currency=EUR`."""
    if _PREFERENCE_WORD.search(url.lower(), url.index("/", 8)) is None:
        return False
    segments, parameters = _split_url(url)
    keys = [key for key, _ in parameters]
    has_preference_query = all(map(_is_switch_parameter, keys)) and any(
        _PREFERENCE_NAME.fullmatch(_compact_name(key)) for key in keys
    )
    has_code_segment = len(segments) == 2 and _PREFERENCE_NAME.fullmatch(segments[0]) and len(segments[1]) < 5
    return has_preference_query or bool(has_code_segment) or is_switch_endpoint(url)


def is_location_query(url: str) -> bool:
    """Return whether the query of `url` has only a country or a region, which may be a listing's filter."""
    keys = {key for key, _ in _split_url(url)[1]}
    return bool(keys) and keys <= {"country", "region"}


def _is_switch_parameter(key: str) -> bool:
    return bool(_SWITCH_PARAMETER.fullmatch(key) or _PREFERENCE_NAME.fullmatch(_compact_name(key)))


def _has_action_segment(segments: list[str], action: re.Pattern[str]) -> bool:
    """Return whether one of `segments` matches `action` and is not inside a directory of articles."""
    for segment in segments:
        if action.fullmatch(segment):
            return True
        if _ARTICLE_DIRECTORY.fullmatch(segment):
            break
    return False


def _split_url(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the compacted path and route segments of `url`, and its parameters in lower case."""
    parts = urlsplit(url)
    path = unquote(f"{parts.path}/{parts.fragment}").lower()
    segments = [_compact_name(_FILE_EXTENSION.sub("", segment)) for segment in path.split("/") if segment]
    return segments, parse_qsl(parts.query.lower(), keep_blank_values=True)


def _compact_name(name: str) -> str:
    """Return `name` in lower case, without whitespace, ASCII punctuation and icons."""
    return _SEPARATORS.sub("", name.lower())
