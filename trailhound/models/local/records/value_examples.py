"""Invented examples of the types of text that lists consist of. `ConceptSpace` fits a classifier to them."""

VALUE_EXAMPLES = {
    "location": """Berlin, Germany|San Francisco, CA|London|Remote|New York|Paris, France|Tokyo|Austin, TX
        Online|Remote (Europe)|United States|São Paulo|München|Madison Square Garden|Convention Center
        Hybrid - Toronto|Amsterdam|Bengaluru, India|Main Hall|Sydney, NSW|Leeds, UK|Москва|Town Library
        Anywhere|Chicago, Illinois, United States|Room 204|The Royal Theatre|Riverside Park|Warszawa
        Eindhoven|Groningen|Bielefeld|Graz|Nantes|Grenoble|Zaragoza|Bologna|Uppsala|Aarhus|Gdańsk|Brno|Braga
        Sheffield|Boise|Osaka|Village Hall|St Mary's Church|Botanic Gardens|Stadthalle|Salle des fêtes""",
    "person": """Maria Gonzalez|John Smith|Wei Chen|Anna Müller|Dr. Priya Patel|Jean Dupont|Tom O'Neill
        Sarah Lee|Иван Петров|Ahmed Hassan|Emily R. Carter|Lars Johansson|Yuki Tanaka|David Cohen|Chloe Brown
        Kwame Mensah|Prof. Helen Whitaker|Marco Bellini|Jess Thornton|Rob Kowalczyk|Nadia El-Amin|Ben Fry
        Lucía Fernández Ruiz|Mike Donnelly|Katherine van der Berg|Raj Iyer, PhD|Olivia Stone|山田 太郎""",
    "job": """Senior Software Engineer|Marketing Manager|CEO|Co-founder & CTO|Product Designer|Head of Sales
        Registered Nurse|Accountant|Associate Professor|Customer Support Specialist|Data Analyst|Intern|Chef
        Warehouse Operative|Vertriebsleiter (m/w/d)|Director of Operations|Web Developer|Treasurer|President
        Account Executive, EMEA|Staff Backend Engineer (Go)|Primary School Teacher|Delivery Driver|Partner
        Chargé de communication|Research Fellow|VP of Finance|Photographer|Electrician|Office Assistant
        Ingeniero de datos|Machine Learning Engineer - Platform|Consultant|Editor|Board Member|Designer
        Geschäftsführerin|Directeur général|Responsabile vendite|Abogada|Projectleider|Kierownik projektu
        Księgowa|Verkställande direktör|Gerente comercial|Главный бухгалтер|代表取締役""",
    "organization": """Acme Inc.|Google|Siemens AG|The New York Times|Stripe|Northwind Ltd|Nike|Reuters
        University of Oxford|Globex Corporation|Brightline Labs|Samsung|Red Cross|Zentrix|BBC News|Shopify
        Novatech Solutions|Deloitte|Kestrel Health|Lumio|The Daily Courier|Müller GmbH|Datawise|Forbes|Bosch
        Harbor & Finch LLP|Orbital Systems|City Hospital Trust|Quantis Group|Evening Tribune|Payflow""",
    "category": """Technology|Kitchen|Science|Engineering|Sports|Fiction|Health|Business|Politics|Travel
        Design|Marketing|Sales|Finance|Electronics|Accessories|Tutorials|Education|Women|Home & Garden""",
    "employment": """Full-time|Part-time|Contract|Internship|Permanent|Freelance|Temporary|Vollzeit|Full Time
        Fixed term|CDI""",
    "availability": """In stock|Out of stock|Sold out|Available|Only 3 left|Pre-order|Auf Lager|Unavailable
        Ships in 2 days|In stock (12 available)""",
    "prose": """We help teams work together and get more done every day.|Everything you need to get going.
        She has ten years of experience and lives with her family.|For individuals and small teams
        Made from durable materials, it is ideal for everyday use.|Lorem ipsum dolor sit amet, consectetur.
        Perfect for small businesses that are getting started.|I love this product, it changed how we work!
        In this post we explain what changed and why it matters.|Join us for an evening of talks and food.
        You will work with a small team and own features from start to finish.|Best for large organizations
        Our experts are ready to answer your questions at any time.|Ideal para empresas en crecimiento""",
    "plan": """Free|Basic|Starter|Pro|Professional|Premium|Business|Enterprise|Team|Plus|Standard|Growth|Gold
        Personal|Lite|Ultimate|Hobby|Scale|Básico|Pro Plan|Essential|Advanced|Silver|Agency|Unlimited|Solo
        Developer|Community|Individual|Family|Startup|Basis|Gratuit|Empresa|スタンダード|Базовый|Small|Max""",
    "product": """Wireless Bluetooth Headphones|Men's Cotton T-Shirt|Oak Dining Table|Silver Necklace
        Stainless Steel Water Bottle|Organic Green Tea 100g|Trail Running Shoes|USB-C Charger 65W|Desk Lamp
        Leather Wallet, Black|Face Cream 50 ml|Cordless Drill Kit|Galaxy Tab 128GB|Strawberry Jam (12 oz)
        Ceramic Mug|XR-200 Mirrorless Camera Body|Damen Winterjacke blau|Wooden Train Set|Canapé 3 places
        Aurora Backpack 28L|Replacement Filter, 2-Pack|Pinot Noir 2019|Yoga Mat|Classic Hoodie - Grey""",
    "event": """Annual Developer Conference 2025|Summer Music Festival|Workshop: Introduction to Pottery
        Jazz Night|Community Meetup|Webinar: Cloud Security|Charity Fun Run|Spring Art Exhibition|Open Day
        Global Health Summit|Live in Concert|DataCon Europe|Family Story Time|Farmers Market|Quiz Night
        Board Meeting|Autumn Gala Dinner|Hackathon 2026|Book Club|Weihnachtsmarkt|Guided Nature Walk|Tech Expo
        Symphony No. 9 with the City Orchestra|Career Fair|Film Screening and Q&A|Opening Keynote""",
    "article": """How we cut our build times in half|10 tips for better sleep|Introducing our new dashboard
        Government announces new budget plan|Why remote work is here to stay|A beginner's guide to investing
        Study finds link between diet and memory|Company raises funding to expand|Version 2.4 is released
        What we learned from a year of testing|Police arrest three after warehouse fire|Notes on caching
        Oil prices climb as talks stall|Review: the best budget phone yet|Local school wins national award
        Scientists discover water on distant moon|Understanding memory allocation|Council approves new bridge
        The case for smaller teams|An interview with our founder|Hackers exploit flaw in popular router
        Regierung plant neue Steuer|Five ways to grow your audience|Our year in review|Is the boom over?""",
    "action": """Read more|Add to cart|Learn more|Get started|Sign up|View details|Apply now|Buy now|Share
        Compare|Quick view|Most popular|New|Sale|Best value|Recommended|Follow|Subscribe|Contact sales|Next
        Start free trial|Choose plan|Get tickets|Register|View profile|Featured|Save 20%|3 comments|Popular
        Mehr erfahren|Más popular|Coming soon|Download|Best seller""",
    "navigation": """Home|About us|Contact|Privacy Policy|Products|Services|Blog|Careers|Help Center|Log in
        Resources|Terms of Service|Facebook|Company|Support|My account|News|Archive|Events|Our team|Sitemap
        Documentation|Case studies|Categories|Recent posts|Newsletter|Impressum|LinkedIn|Partners|Overview""",
    "feature": """Fast and secure|24/7 customer support|Easy integration|Advanced analytics|Free shipping
        Trusted by thousands|Consulting services|Unlimited projects|Save time and money|Cloud migration
        Health insurance|Flexible working hours|Our mission|Automate your workflow|Built for scale
        Risk management|Web design and development|Real-time collaboration|Money-back guarantee|10 GB storage
        Create an account|Heating repair|Data strategy|Quality you can trust|Manage everything in one place
        Get paid faster|Digital transformation|Extra seats|Priority support|Custom domain|Pest control""",
    "question": """How does billing work?|Can I cancel at any time?|What is your refund policy?
        Do you offer support?|Is my data secure?|How long does delivery take?|What does it cost?""",
}
"""Examples are separated by `|` or by a line break."""
