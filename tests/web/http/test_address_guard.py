import pytest

from trailhound.errors import ConfigurationError
from trailhound.web.http.address_guard import AddressGuard

PRIVATE_ADDRESSES = """
0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.9 169.254.169.254 168.63.129.16 172.16.0.1 192.0.0.192
192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 ::ffff:0:a00:1
64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 fd00:ec2::254 fe80::1%eth0 fec0::1 ff0e::1"""
PUBLIC_ADDRESSES = "8.8.8.8 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::"


@pytest.mark.parametrize("address", PRIVATE_ADDRESSES.split() + PUBLIC_ADDRESSES.split())
def test_guard_allows_only_public_addresses_by_default(address):
    assert AddressGuard().is_allowed("example.com", 80, address) == (address in PUBLIC_ADDRESSES.split())


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("", False),
        ("false", False),
        ("0", False),
        ("TRUE", True),
        ("1", True),
        ("other, Wiki.Internal", True),
        ("internal", False),
        ("wiki.internal:80", True),
        ("wiki.internal:81", False),
        ("10.0.0.0/8", True),
        ("10.9.0.0/16,fd00::/8,[::1]:80", False),
        ("10.1.2.3", True),
        ("10.1.2.3:80", True),
        ("10.1.2.3:81", False),
    ],
)
def test_from_environment_allows_hosts_ports_and_networks(monkeypatch, setting, expected):
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", setting)
    assert AddressGuard.from_environment().is_allowed("wiki.internal", 80, "10.1.2.3") == expected


@pytest.mark.parametrize("setting", ["10.0.0.0/99", "*.internal", "http://wiki/", "wiki:99999"])
def test_from_environment_names_variable_if_invalid(monkeypatch, setting):
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", setting)
    with pytest.raises(ConfigurationError, match="TRAILHOUND_ALLOW_PRIVATE"):
        AddressGuard.from_environment()


def test_allow_url_uses_default_port_of_scheme():
    guard = AddressGuard()
    guard.allow_url("https://[::1]/a")
    assert [guard.is_allowed("::1", port, "::1") for port in (443, 80)] == [True, False]
