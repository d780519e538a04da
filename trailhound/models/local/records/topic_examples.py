"""Invented headings for each topic that a section of a page can have."""

TOPIC_EXAMPLES = {
    "plan": """Pricing|Plans|Plans and pricing|Choose your plan|Simple, transparent pricing|Compare plans
        Compare all features|Subscriptions|Membership|Our packages|Our rates|Find the right plan for your team
        Upgrade|Get started today|Hosting plans|Help desk software pricing|Shipping software pricing|Editions
        Business plans|Plan comparison|All plans include support|Support us|Become a supporter|Premium
        More plans|Additional plans|Subscription options|Plans that grow with you|Compare|Professional
        Pricing for every team|Maintenance plans|Customer support software|Comparer les offres
        Preise|Tarife im Vergleich|Nos offres|Comparez nos formules|Planes y precios|料金プラン|Тарифы""",
    "product": """Products|All products|Featured products|Shop|Catalogue|New arrivals|Sale|Accessories|Results
        Best sellers|Compare products|Free shipping on all orders|Boxes and packaging|Services|Produkte""",
    "job": """Careers|Open positions|Jobs|Join our team|Work with us|We are hiring|Come and work on our team
        Engineering|Customer Support|People|Stellenangebote|Rejoignez notre équipe|Únete al equipo""",
    "event": """Upcoming events|Calendar|What's on|Programme|Schedule|News and events|Past events|Tour dates
        Veranstaltungen|Aktuelle Termine|Agenda""",
    "person": """Our team|Meet the team|Leadership|Management|Board of directors|Staff|Our people|Speakers
        Meet our colleagues|Employee stories|Who we are|Founders|Unser Team|Notre équipe|Nuestro equipo""",
    "general": """Home|Welcome|About us|Features|Overview|How it works|Contact|Why choose us|Monthly|Yearly
        Frequently asked questions|Everything you need|Built for teams|Start your free trial|Details""",
    "support": """Support plans|Support tiers|Support levels|Premium support|Technical support packages
        Choose your level of support|Service level agreements|Need more help?|Support options
        Enterprise support|Support|Support-Pakete|Niveaux d'assistance|Planes de soporte|サポートプラン""",
    "training": """Training|Training courses|Onboarding packages|Certification exams|Professional services
        Consulting packages|Schulungen|Formations""",
    "supplement": """Add-ons|Optional extras|Additional services|Extend your plan|Extras|Optional modules
        Add-on pricing|Power-ups|Additional options|Zusatzoptionen|Erweiterungen|Options supplémentaires
        Complementos|Related products|You may also like|Recently viewed|Customers also bought|Similar jobs
        Related posts""",
    "competitor": """How we compare|How we compare with the competition|Competitor pricing|What others charge
        See how we stack up|Compared with other providers|The best alternatives|Why pay more elsewhere?
        Other tools|What you would pay elsewhere|Anbieter im Vergleich|Comparatif des concurrents
        Frente a la competencia|他社比較""",
    "shipping": """Shipping costs|Delivery options|Shipping rates|Delivery and returns|Postage
        Shipping methods|Payment methods|Gift wrapping|Versandkosten|Frais de livraison
        Costes de envío|送料""",
    "testimonial": """Testimonials|What our customers say|What people are saying|Customer reviews
        Happy clients|They trust us|Loved by customers
        Customer stories|Kundenstimmen|Témoignages|Opiniones de clientes""",
    "article": """News|Latest news|Blog|Recent posts|Press releases|Articles|From the blog|Nachrichten
        Actualités|Noticias""",
    "history": """Our history|Milestones|Our story so far|Company timeline|Unsere Geschichte"
    "|Notre histoire""",
}
"""Examples are separated by `|` or by a line break."""

UNRELATED_TOPICS = {
    "plan": "support training supplement competitor testimonial article",
    "product": "supplement shipping",
    "job": "supplement person testimonial",
    "event": "supplement article history",
    "person": "supplement testimonial",
}
"""By type of record, the topics whose lists resemble such records but are something else."""
